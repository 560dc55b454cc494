import numpy as np
import pandas as pd
from job import Job, run

from localgenes.io.rule_files import read_table, write_distances
from localgenes.transport.pairs import distance_matrix


def main(job: Job) -> None:
    genes = read_table(job.input.genes).index
    shards = [dict(np.load(path)) for path in job.input.shards]
    pairs, costs = (np.concatenate([shard[key] for shard in shards]) for key in ("pairs", "costs"))
    distances = distance_matrix(len(genes), pairs, costs)
    write_distances(pd.DataFrame(distances, genes, genes), job.output.distances)


if __name__ == "__main__":
    run(main)
