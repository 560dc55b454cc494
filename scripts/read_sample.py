from job import Job, run

from localgenes.io.read import read
from localgenes.io.rule_files import write_h5ad
from localgenes.preprocessing.cells import cells_of_sample


def main(job: Job) -> None:
    raw = cells_of_sample(read(**job.params.source), None, job.params.subset)
    write_h5ad(raw, job.output.counts)


if __name__ == "__main__":
    run(main)
