import numpy as np
from job import Job, run
from scipy import sparse

from localgenes.transport.pairs import Transport


def main(job: Job) -> None:
    with np.load(job.input.cost) as cells:
        transport = Transport(sparse.load_npz(job.input.expression), cells["cost"])
    pairs = transport.all_pairs(int(job.wildcards.shard) - 1, int(job.wildcards.shards))
    transport.log_workload(pairs, job.threads)
    np.savez(job.output.shard, pairs=pairs, costs=transport.distances(pairs, job.threads))


if __name__ == "__main__":
    run(main)
