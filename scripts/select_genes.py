from job import Job, run

from localgenes.differential.condition import Condition
from localgenes.differential.selection import select_genes
from localgenes.io.rule_files import read_h5ad, write_table
from localgenes.settings import GeneSelectionSettings
from localgenes.transport.cost import CellCost


def main(job: Job) -> None:
    settings = GeneSelectionSettings.of(job.params.settings)
    conditions = [
        Condition(read_h5ad(path, "X", "layers", "obsm"), settings.holdout, job.params.seed)
        for path in job.input.adatas
    ]
    costs = list(map(CellCost.load, job.input.costs))
    write_table(
        select_genes(conditions, costs, settings, job.params.include, job.threads), job.output.genes
    )


if __name__ == "__main__":
    run(main)
