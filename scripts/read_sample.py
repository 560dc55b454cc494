from job import Job, run

from localgenes.io.read import read
from localgenes.io.store import write_h5ad
from localgenes.preprocessing.cells import subset_cells


def main(job: Job) -> None:
    raw = read(job.params.path)
    if job.params.subset:
        raw = subset_cells(raw, **job.params.subset)
    write_h5ad(raw, job.output.counts)


if __name__ == "__main__":
    run(main)
