from job import Job, run
from scipy import sparse

from localgenes.differential.condition import Condition
from localgenes.io.rule_files import read_h5ad, read_table
from localgenes.transport.cost import CellCost
from localgenes.transport.pairs import Transport


def main(job: Job) -> None:
    condition = Condition(read_h5ad(job.input.adata, "X"), job.params.holdout, job.params.seed)
    metacell, cost = CellCost.load(job.input.cost)
    expression = condition.on_metacells(read_table(job.input.genes).index, metacell)
    transport = Transport(expression, cost)
    transport.log_workload(transport.all_pairs(), threads=1)
    sparse.save_npz(job.output.expression, expression)


if __name__ == "__main__":
    run(main)
