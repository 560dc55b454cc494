from pathlib import Path

import pandas as pd
from job import Job, run

from localgenes.io.rule_files import read_table, write_table
from localgenes.modules.across import summarize_across


def main(job: Job) -> None:
    tables = {Path(path).parent.name: read_table(path) for path in job.input.modules}
    by_sample = pd.concat(tables, names=["sample"]).reset_index("sample")
    write_table(by_sample, job.output.by_sample)
    percentiles = pd.concat(map(read_table, job.input.percentiles))
    write_table(summarize_across(by_sample, percentiles, job.params.conditions), job.output.summary)


if __name__ == "__main__":
    run(main)
