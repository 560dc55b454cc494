import pandas as pd
from job import Job, run

from localgenes.errors import InputError
from localgenes.io.rule_files import read_table, write_table


def main(job: Job) -> str:
    if not job.input.measures:
        raise InputError("no trial is configured. List some under `benchmark: calibration`.")
    runs = pd.concat(read_table(path, index=False) for path in job.input.measures)
    write_table(runs, job.output.runs, index=False)
    summary = runs.groupby(["trial", "measure", "arm", "dataset"])["value"].agg(
        runs="count", mean="mean"
    )
    write_table(summary, job.output.summary)
    return summary.round(3).to_string()


if __name__ == "__main__":
    run(main)
