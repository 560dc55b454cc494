import pandas as pd
from job import Job, run

from localgenes.benchmark.calibration import TRIALS
from localgenes.benchmark.datasets import read_dataset
from localgenes.benchmark.trial import Run
from localgenes.io.rule_files import write_table
from localgenes.project.benchmark import Dataset


def main(job: Job) -> None:
    dataset, names = Dataset.of(job.params.dataset), dict(job.wildcards.items())
    raw = read_dataset(dataset, job.params.subset)
    seed = job.params.seed + int(names["repeat"])
    own = job.params
    rows = TRIALS[names["trial"]](
        Run(raw, seed, job.threads, own.dicolo, dataset, own.databases, own.settings)
    )
    write_table(pd.DataFrame([names | row for row in rows]), job.output.measures, index=False)


if __name__ == "__main__":
    run(main)
