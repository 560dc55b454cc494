import numpy as np
from job import Job, run
from scipy import sparse

from localgenes.differential.condition import Condition
from localgenes.io.rule_files import read_h5ad, read_table
from localgenes.transport.cost import CellCost
from localgenes.transport.pairs import Transport
from localgenes.transport.plan import TransportPlan


def main(job: Job) -> None:
    condition = Condition(read_h5ad(job.input.adata, "X"))
    metacell, cost = CellCost.load(job.input.cost)
    expression = condition.on_metacells(read_table(job.input.genes).index, metacell)
    plan = TransportPlan.of(expression, cost, job.params.exact_pairs, job.threads)
    transport = Transport(expression, cost)
    transport.log_workload(transport.pairs(plan.exact), threads=1)
    sparse.save_npz(job.output.expression, expression)
    np.savez(job.output.plan, **plan._asdict())


if __name__ == "__main__":
    run(main)
