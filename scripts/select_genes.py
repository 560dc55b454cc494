from job import Job, run

from localgenes.differential.condition import Condition
from localgenes.differential.stages import fold_table, search_modules
from localgenes.io.rule_files import read_h5ad, write_table
from localgenes.settings import SearchSettings


def main(job: Job) -> None:
    settings, seed = SearchSettings.of(job.params.settings), job.params.seed
    conditions = [
        Condition(read_h5ad(path, "X", "layers", "obsm"), name)
        for name, path in zip(job.params.conditions, job.input.adatas, strict=True)
    ]
    folds = fold_table(conditions, settings.holdout, seed)
    write_table(folds, job.output.folds)
    search = search_modules(conditions, folds, job.params.include, settings, seed, job.threads)
    for name, table in search._asdict().items():
        write_table(table, job.output[name], index=name == "genes")


if __name__ == "__main__":
    run(main)
