from pathlib import Path

from job import Job, run

from localgenes.project.config import Config
from localgenes.report.page import render
from localgenes.report.results import Results


def main(job: Job) -> str:
    results = Results(Config.of(job.params.config), set(map(Path, job.input.results)))
    page = render(
        results, Path(job.input.template), list(map(Path, job.input.captions)), job.threads
    )
    Path(job.output.report).write_text(page, encoding="utf-8")
    return f"\nThe report is {Path(job.output.report).absolute()}\n"


if __name__ == "__main__":
    run(main)
