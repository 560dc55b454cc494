from pathlib import Path

from job import Job, run

from localgenes.benchmark.datasets import Prepared
from localgenes.benchmark.marker_tables import against_published, densities, measures, rank_table
from localgenes.benchmark.outcome import read_outcome
from localgenes.io.rule_files import write_table
from localgenes.project.benchmark import Published


def main(job: Job) -> None:
    data = Prepared.load(job.input.adata, job.params.seed, job.threads)
    outcomes = {Path(path).stem: read_outcome(path) for path in job.input.outcomes}
    write_table(rank_table(data, outcomes), job.output.ranks)
    write_table(measures(data, outcomes), job.output.measures, index=False)
    write_table(densities(data, outcomes, job.params.sizes), job.output.density, index=False)
    write_table(
        against_published(data, Published.of(job.params.published)),
        job.output.published,
        index=False,
    )


if __name__ == "__main__":
    run(main)
