from job import Job, run

from localgenes.graph.layout import cell_layout
from localgenes.io.rule_files import read_h5ad, write_table


def main(job: Job) -> None:
    adata = read_h5ad(job.input.adata, "obsm")
    for key in set(job.params.unfit) - {job.params.embedding}:
        adata.obsm.pop(key, None)
    layout = cell_layout(
        adata, embedding=job.params.embedding, seed=job.params.seed, threads=job.threads
    )
    write_table(layout, job.output.layout)


if __name__ == "__main__":
    run(main)
