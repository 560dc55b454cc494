from job import Job, run

from localgenes.differential.selection import select_genes
from localgenes.io.store import read_h5ad, write_table
from localgenes.settings import GeneSelectionSettings


def main(job: Job) -> None:
    first, second = (read_h5ad(path, "X", "layers") for path in job.input.adatas)
    settings = GeneSelectionSettings.of(job.params.settings)
    genes = select_genes(first, second, settings, job.params.include)
    write_table(genes.to_frame(), job.output.genes, index=False)


if __name__ == "__main__":
    run(main)
