import numpy as np
from job import Job, run

from localgenes.io.rule_files import read_h5ad
from localgenes.settings import CellCostSettings
from localgenes.transport.cost import cell_cost


def main(job: Job) -> None:
    adata, settings = read_h5ad(job.input.adata, "obsm"), CellCostSettings.of(job.params.settings)
    metacell, cost = cell_cost(adata, settings, seed=job.params.seed, threads=job.threads)
    np.savez(job.output.cost, metacell=metacell, cost=cost)


if __name__ == "__main__":
    run(main)
