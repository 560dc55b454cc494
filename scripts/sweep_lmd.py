from job import Job, run

from localgenes.benchmark.datasets import Prepared
from localgenes.benchmark.robustness import run_sweep
from localgenes.io.rule_files import write_table


def main(job: Job) -> None:
    data = Prepared.load(job.input.adata, job.params.seed, job.threads)
    write_table(
        run_sweep(data, job.wildcards.sweep, job.params.swept), job.output.table, index=False
    )


if __name__ == "__main__":
    run(main)
