from job import Job, run

from localgenes.benchmark.differential import auprcs, simulate
from localgenes.benchmark.outcome import attempt, method_named, write_outcome
from localgenes.io.rule_files import read_h5ad


def main(job: Job) -> None:
    conditions = [read_h5ad(path, "X") for path in job.input.conditions]
    pair, planted = simulate(
        conditions, int(job.wildcards.repeat), job.params.seed, job.threads, **job.params.case
    )
    method = method_named("differential_methods", job.wildcards.method)
    outcome = attempt(lambda: auprcs(method.rank, pair, planted))
    write_outcome(outcome | {"label": method.LABEL}, job.output.outcome)


if __name__ == "__main__":
    run(main)
