from functools import partial
from pathlib import Path

import pandas as pd
from job import Job, run

from localgenes.console import is_listening
from localgenes.project.comparisons import Comparison
from localgenes.project.config import Config
from localgenes.report.cautions import cautions
from localgenes.report.findings import in_a_few_lines
from localgenes.report.page import render
from localgenes.report.results import Results


def main(job: Job) -> str:
    config = Config.of(job.params.config)
    pair_in = partial(Comparison.named, contrasts=config.contrasts)
    sheet = pd.DataFrame(list(job.params.sheet.values()), list(job.params.sheet), dtype=object)
    results = Results(config, sheet, pair_in, set(map(Path, job.input.results)))
    captions = list(map(Path, job.input.captions))
    page = render(results, job.params.conditions, Path(job.input.template), captions, job.threads)
    Path(job.output.report).write_text(page, encoding="utf-8")
    lines = in_a_few_lines(results, len(cautions(results)))
    Path(job.output.findings).write_text(lines, encoding="utf-8")
    # `localgenes run` says this itself, also when there is nothing to do.
    return (
        "" if is_listening() else f"\n{lines}\nThe report is {Path(job.output.report).absolute()}\n"
    )


if __name__ == "__main__":
    run(main)
