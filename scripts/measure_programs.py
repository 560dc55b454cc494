import pandas as pd
from job import Job, run

from localgenes.io.rule_files import read_h5ad, read_table, write_h5ad, write_table
from localgenes.programs.find import measure_programs
from localgenes.programs.handover import add_programs


def main(job: Job) -> None:
    study = read_h5ad(job.input.adata, "X", "layers", "obsm", "uns")
    genes, markers = read_table(job.input.genes), read_table(job.input.markers)
    programs = measure_programs(study, genes, markers, job.params.labels, job.threads)
    if job.input.enrichment:
        programs = programs.with_gene_sets(read_table(job.input.enrichment, index=False))
    write_table(programs.summary, job.output.summary)
    write_table(programs.by_sample, job.output.by_sample, index=False)
    sheet = pd.DataFrame(list(job.params.sheet.values()), list(job.params.sheet))
    write_table(
        add_programs(study, programs, sheet, read_table(job.input.layout)), job.output.cells
    )
    write_h5ad(study, job.output.adata)


if __name__ == "__main__":
    run(main)
