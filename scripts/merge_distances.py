import numpy as np
from job import Job, run

from localgenes.io.store import read_table
from localgenes.transport.pairs import distance_matrix


def main(job: Job) -> None:
    genes = read_table(job.input.genes).index
    shards = [dict(np.load(path)) for path in job.input.shards]
    pairs, costs = (np.concatenate([shard[key] for shard in shards]) for key in ("pairs", "costs"))
    distances = distance_matrix(len(genes), pairs, costs)
    np.savez(job.output.distances, genes=genes.to_numpy(str), distances=distances)


if __name__ == "__main__":
    run(main)
