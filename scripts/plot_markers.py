import pandas as pd
from job import Job, figure_files, run

from localgenes.io.rule_files import read_h5ad, read_table, write_table
from localgenes.markers.eligible import leading_genes
from localgenes.plotting import cells, markers

TOP_GENES = 12


def main(job: Job) -> None:
    genes, layout = read_table(job.input.genes), read_table(job.input.layout)
    markers.knee(genes, save=figure_files(job, "knee"))
    write_table(genes[["rank", "score", "selected"]], job.output.knee_table)

    examples = markers.example_profiles(read_table(job.input.profiles))
    markers.profiles(examples, save=figure_files(job, "profiles"))
    write_table(examples, job.output.profiles_table)

    shown = leading_genes(genes, read_table(job.input.modules), TOP_GENES)
    top = read_h5ad(job.input.adata, "X")[:, shown].to_df()
    cells.genes(layout, top, save=figure_files(job, "top_genes"))
    write_table(pd.concat([layout, top], axis=1).rename_axis("cell"), job.output.top_genes_table)


if __name__ == "__main__":
    run(main)
