from job import Job, run

from localgenes.io.rule_files import read_h5ad, read_table, write_distances, write_table
from localgenes.modules.find import find_modules_in_detail


def main(job: Job) -> None:
    adata, markers = read_h5ad(job.input.adata, "X"), read_table(job.input.genes)
    modules = find_modules_in_detail(
        adata, markers, seed=job.params.seed, threads=job.threads, **job.params.settings
    )
    write_table(modules.genes, job.output.modules)
    write_table(modules.summary, job.output.summary)
    write_distances(modules.distances, job.output.distances)


if __name__ == "__main__":
    run(main)
