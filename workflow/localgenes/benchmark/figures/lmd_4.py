"""LMD's Figure 4: modules of the cell cycle, and modules within two lineages."""

import pandas as pd
from matplotlib.figure import Figure

from localgenes.benchmark.figures._parts import joined, maps, parts_of, stacked, terms
from localgenes.benchmark.figures._sources import Sources
from localgenes.plotting.style import plot


def table(sources: Sources) -> pd.DataFrame:
    own, name = sources.first, next(iter(sources.studies))
    phases = [
        study.maps(row, ("phase", study.cycle["phase"]), own.cycle_modules)
        for row, study in sources.studies.items()
    ]
    lineages = [
        own.maps(
            f"{name}, like {gene}",
            ("cell type", own.labels),
            own.modules_like(own.expression(gene), 4),
        )
        for gene in own.marker_genes(sources.genes, 2)
    ]
    parts = {"A": sources.terms(own.cycle_modules, own.genes), "B": pd.concat(phases)}
    return joined(parts | ({"C": pd.concat(lineages)} if lineages else {}))


@plot
def draw(table: pd.DataFrame) -> Figure:
    parts = parts_of(table)
    strips = [
        terms("A  Gene sets of the modules that follow the cell cycle best", parts["A"]),
        maps("B  Those modules in each data set", parts["B"]),
    ]
    if "C" in parts:
        strips.append(maps("C, D  The modules that follow a marker gene best", parts["C"]))
    return stacked(strips)
