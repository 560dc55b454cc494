import numpy as np
import pandas as pd
from job import Job, run

from localgenes.io.rule_files import read_table, write_distances
from localgenes.transport.plan import TransportPlan


def main(job: Job) -> None:
    genes = read_table(job.input.genes).index
    shards = [dict(np.load(path)) for path in job.input.shards]
    pairs, costs = (np.concatenate([shard[key] for shard in shards]) for key in ("pairs", "costs"))
    plan = TransportPlan(**np.load(job.input.plan))
    distances = pd.DataFrame(plan.distances(pairs, costs), genes, genes)
    write_distances(distances, job.output.distances, exact=plan.exact)


if __name__ == "__main__":
    run(main)
