from job import Job, run

from localgenes.benchmark.datasets import read_dataset
from localgenes.benchmark.differential import conditions_of
from localgenes.io.rule_files import write_h5ad
from localgenes.project.benchmark import Dataset


def main(job: Job) -> None:
    raws = [read_dataset(Dataset.of(dataset), subset) for dataset, subset in job.params.datasets]
    conditions = conditions_of(raws, job.params.cells, job.params.seed)
    for raw, path in zip(conditions, job.output.conditions, strict=True):
        write_h5ad(raw, path)


if __name__ == "__main__":
    run(main)
