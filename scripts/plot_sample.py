import pandas as pd
from job import Job, figure_files, run

from localgenes.io.rule_files import read_distances, read_h5ad, read_table, write_table
from localgenes.markers.eligible import leading_genes
from localgenes.plotting import cells, markers, modules

TOP_GENES = 12


def draw_markers(job: Job) -> None:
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


def draw_modules(job: Job) -> None:
    distances, genes = read_distances(job.input.distances), read_table(job.input.modules)
    modules.heatmap(distances, genes, save=figure_files(job, "heatmap"))
    write_table(modules.tree_order(distances, genes), job.output.heatmap_table)

    layout, activity = read_table(job.input.layout), read_table(job.input.activity)
    cells.activity(layout, activity, save=figure_files(job, "activity"))
    write_table(layout.join(activity), job.output.activity_table)

    types = read_table(job.input.cell_types, index=False)
    modules.cell_types(types, save=figure_files(job, "cell_types"))
    write_table(types, job.output.cell_types_table, index=False)


def main(job: Job) -> None:
    draw_markers(job)
    draw_modules(job)
    if job.input.enrichment:
        terms = modules.top_terms(read_table(job.input.enrichment, index=False))
        modules.enrichment(terms, save=figure_files(job, "enrichment"))
        write_table(terms, job.output.enrichment_table, index=False)


if __name__ == "__main__":
    run(main)
