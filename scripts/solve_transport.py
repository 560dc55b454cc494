import numpy as np
from job import Job, run
from scipy import sparse

from localgenes.transport.pairs import Transport


def main(job: Job) -> None:
    with np.load(job.input.cost) as cells:
        transport = Transport(sparse.load_npz(job.input.expression), cells["cost"])
    with np.load(job.input.plan) as plan:
        shard, shards = int(job.wildcards.shard) - 1, int(job.wildcards.shards)
        pairs, costs = transport.solve(plan["exact"], job.threads, shard, shards)
    np.savez(job.output.shard, pairs=pairs, costs=costs)


if __name__ == "__main__":
    run(main)
