from job import Job, run

from localgenes.benchmark.datasets import Prepared
from localgenes.benchmark.metrics import ranks_of
from localgenes.benchmark.outcome import attempt, method_named, write_outcome


def main(job: Job) -> None:
    data = Prepared.load(job.input.adata, job.params.seed, job.threads)
    genes, method = data.genes, method_named("marker_methods", job.wildcards.method)
    outcome = attempt(lambda: ranks_of(method.rank(data), genes).tolist())
    write_outcome(outcome | {"label": method.LABEL}, job.output.outcome)


if __name__ == "__main__":
    run(main)
