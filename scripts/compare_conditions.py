from job import Job, run

from localgenes.differential.condition import Condition
from localgenes.differential.result import find_differences
from localgenes.io.rule_files import read_distances, read_h5ad, read_table, write_table
from localgenes.settings import ComparisonSettings


def main(job: Job) -> None:
    settings = ComparisonSettings.of(job.params.settings)
    conditions = [
        Condition(read_h5ad(path, "X", "layers", "obsm"), settings.holdout, job.params.seed, name)
        for name, path in zip(job.params.conditions, job.input.adatas, strict=True)
    ]
    distances = [read_distances(path).to_numpy() for path in job.input.distances]
    result = find_differences(
        conditions, distances, read_table(job.input.genes), settings, job.threads
    )
    if job.wildcards.condition != job.params.conditions[0]:
        result = result.reverse
    for name, path in job.output.items():
        write_table(getattr(result, name), path, index=name != "support")


if __name__ == "__main__":
    run(main)
