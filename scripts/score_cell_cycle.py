from job import Job, run

from localgenes.io.rule_files import read_h5ad, write_table
from localgenes.modules.cycle import cell_cycle


def main(job: Job) -> None:
    adata = read_h5ad(job.input.adata, "X")
    write_table(cell_cycle(adata, seed=job.params.seed, threads=job.threads), job.output.cycle)


if __name__ == "__main__":
    run(main)
