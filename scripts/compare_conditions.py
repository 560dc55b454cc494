from job import Job, run

from localgenes.differential.condition import Condition
from localgenes.differential.result import Search
from localgenes.differential.stages import one_direction
from localgenes.io.rule_files import read_distances, read_h5ad, read_table, write_table
from localgenes.settings import ComparisonSettings


def main(job: Job) -> None:
    settings = ComparisonSettings.of(job.params.settings)
    conditions = [
        Condition(read_h5ad(path, "X", "layers", "obsm"), name)
        for name, path in zip(job.params.conditions, job.input.adatas, strict=True)
    ]
    distances = [read_distances(path).to_numpy() for path in job.input.distances]
    search = Search(
        *(read_table(job.input[name], index=name == "genes") for name in Search._fields)
    )
    side = job.params.conditions.index(job.wildcards.condition)
    result = one_direction(
        conditions, distances, search, side, settings, job.params.seed, job.threads
    )
    for name, path in job.output.items():
        write_table(getattr(result, name), path, index=name != "support")


if __name__ == "__main__":
    run(main)
