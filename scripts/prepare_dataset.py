from job import Job, run

from localgenes.benchmark.datasets import prepare, read_dataset
from localgenes.io.rule_files import write_h5ad
from localgenes.project.benchmark import Dataset


def main(job: Job) -> None:
    dataset = Dataset.of(job.params.dataset)
    raw = read_dataset(dataset, job.params.subset)
    write_h5ad(prepare(raw, dataset, job.params.databases, job.threads), job.output.adata)


if __name__ == "__main__":
    run(main)
