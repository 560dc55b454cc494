"""DiCoLo's Figures 4 and S4: two conditions' modules, where they are active, and their gene sets."""

import pandas as pd
from matplotlib.figure import Figure

from localgenes.benchmark.figures._parts import cell_map, joined, maps, parts_of, stacked, terms
from localgenes.benchmark.figures._sources import Modules, Sources
from localgenes.differential.stages import dicolo
from localgenes.graph.layout import cell_layout
from localgenes.modules.activity import gene_sets_of
from localgenes.plotting.style import (
    plot,
)
from localgenes.preprocessing.cells import SAMPLE_COLUMN
from localgenes.preprocessing.pipeline import preprocess
from localgenes.preprocessing.pooling import pool

_MODULES_PER_CONDITION = 3


def table(sources: Sources) -> pd.DataFrame:
    studies, seed, threads = dict(list(sources.studies.items())[:2]), sources.seed, sources.threads
    both = preprocess(pool({name: study.raw for name, study in studies.items()}), threads=threads)
    xy = cell_layout(both, seed=seed, threads=threads).to_numpy()
    first, second = (study.adata for study in studies.values())
    result = dicolo(first, second, seed=seed, threads=threads, **sources.dicolo)
    modules: Modules = {}
    titles = {}
    for name, own in zip(studies, (result, result.reverse), strict=True):
        shown = (
            own.modules[own.modules["significant"]] if "significant" in own.modules else own.modules
        )
        for number in shown.index[:_MODULES_PER_CONDITION]:
            key = len(modules) + 1
            modules[key] = gene_sets_of(own.genes)[number]
            titles[f"module {key}: {modules[key][0]}"] = f"module {key} ({name}): {modules[key][0]}"
    rows = pd.concat(
        study.maps(name, ("cell type", study.labels), modules) for name, study in studies.items()
    )
    return joined(
        {
            "A": cell_map("both", "condition", xy, label=both.obs[SAMPLE_COLUMN]),
            "B": rows.replace({"title": titles}),
            "C": sources.terms(modules, result.genes.index),
        }
    )


@plot
def draw(table: pd.DataFrame) -> Figure:
    parts = parts_of(table)
    found = (
        "Each condition's modules, in both" if "value" in parts["B"] else "No module is significant"
    )
    return stacked(
        [
            maps("A  The conditions together, with no integration", parts["A"]),
            maps(f"B  {found}", parts["B"]),
            terms("C  The modules' gene sets", parts["C"]),
        ]
    )
