import numpy as np
from job import Job, run
from scipy import sparse

from localgenes.io.store import read_h5ad, read_table
from localgenes.transport.cost import metacell_expression
from localgenes.transport.pairs import Transport


def main(job: Job) -> None:
    adata, genes = read_h5ad(job.input.adata, "X"), read_table(job.input.genes).index
    with np.load(job.input.cost) as cells:
        expression = metacell_expression(adata, genes, cells["metacell"])
        transport = Transport(expression, cells["cost"])
    transport.log_workload(transport.all_pairs(), threads=1)
    sparse.save_npz(job.output.expression, expression)


if __name__ == "__main__":
    run(main)
