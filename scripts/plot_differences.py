import pandas as pd
from job import Job, figure_files, run

from localgenes.io.rule_files import read_distances, read_table, write_table
from localgenes.plotting import cells, differential
from localgenes.plotting.modules import enrichment, heatmap, top_terms, tree_order
from localgenes.plotting.style import condition_colors


def draw_components(job: Job) -> None:
    spectrum, loadings = read_table(job.input.spectrum), read_table(job.input.loadings)
    differential.spectrum(spectrum, save=figure_files(job, "spectrum"))
    write_table(spectrum, job.output.spectrum_table)
    differential.loadings(loadings, save=figure_files(job, "loadings"))
    write_table(loadings, job.output.loadings_table)


def draw_modules(job: Job) -> None:
    step = 1 if job.wildcards.condition == job.params.conditions[0] else -1
    genes, modules = read_table(job.input.genes), read_table(job.input.modules)
    paths = list(zip(job.params.conditions, job.input.distances, strict=True))[::step]
    distances = {condition: read_distances(path) for condition, path in paths}

    selected = genes.index[genes["selected"]]
    own = distances[job.wildcards.condition].loc[selected, selected]
    heatmap(own, genes, label="transport distance (hops)", save=figure_files(job, "heatmap"))
    write_table(tree_order(own, genes), job.output.heatmap_table)

    places = differential.place_genes(distances, genes)
    differential.gene_embedding(places, save=figure_files(job, "gene_embedding"))
    write_table(places, job.output.gene_embedding_table)

    layouts = [read_table(path).set_axis(["x", "y"], axis=1) for path in job.input.layouts[::step]]
    on = read_table(job.input.on, index=False)
    table = differential.shown_modules(on, pd.concat(layouts, ignore_index=True), modules)
    empty = f"Nothing significant, of {len(modules)} modules"
    cells.side_by_side(table, by="condition", empty=empty, save=figure_files(job, "side_by_side"))
    write_table(table, job.output.side_by_side_table, index=False)

    support = read_table(job.input.support, index=False)
    differential.support(
        support,
        modules,
        condition_colors(job.params.all_conditions),
        save=figure_files(job, "support"),
    )
    write_table(support, job.output.support_table, index=False)


def main(job: Job) -> None:
    draw_components(job)
    draw_modules(job)
    if job.input.enrichment:
        terms = top_terms(read_table(job.input.enrichment, index=False))
        enrichment(terms, save=figure_files(job, "enrichment"))
        write_table(terms, job.output.enrichment_table, index=False)


if __name__ == "__main__":
    run(main)
