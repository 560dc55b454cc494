from dataclasses import replace

import pandas as pd
from job import Job, run

from localgenes.io.rule_files import read_h5ad, read_table, write_table
from localgenes.preprocessing.cells import in_subset
from localgenes.programs.changes import program_changes
from localgenes.programs.find import measure_programs
from localgenes.settings import Subset


def main(job: Job) -> None:
    study, contrast = read_h5ad(job.input.adata, "X", "layers"), job.params.contrast
    genes, markers = read_table(job.input.genes), read_table(job.input.markers)
    programs = measure_programs(study, genes, markers, job.params.labels, job.threads)
    changes = program_changes(
        replace(programs, summary=read_table(job.input.summary)),
        pd.DataFrame.from_dict(job.params.sheet, orient="index"),
        job.params.variable,
        levels=contrast["conditions"],
        adjust=contrast["adjust"],
        by=contrast["by"],
        cells=in_subset(study, Subset.of(job.params.subset)) if job.params.subset else None,
    )
    write_table(changes, job.output.changes, index=False)


if __name__ == "__main__":
    run(main)
