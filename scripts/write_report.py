from functools import partial
from pathlib import Path

from job import Job, run

from localgenes.project.comparisons import Comparison
from localgenes.project.config import Config
from localgenes.report.page import render
from localgenes.report.results import Results


def main(job: Job) -> str:
    config = Config.of(job.params.config)
    pair_in = partial(Comparison.named, contrasts=config.contrasts)
    results = Results(config, pair_in, set(map(Path, job.input.results)))
    page = render(
        results, Path(job.input.template), list(map(Path, job.input.captions)), job.threads
    )
    Path(job.output.report).write_text(page, encoding="utf-8")
    return f"\nThe report is {Path(job.output.report).absolute()}\n"


if __name__ == "__main__":
    run(main)
