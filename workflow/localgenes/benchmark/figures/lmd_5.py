"""LMD's Figure 5: one sample's modules in the others, and nested modules along a gene's gradient."""

import pandas as pd
from matplotlib.figure import Figure, SubFigure
from scipy import stats

from localgenes.benchmark.figures._parts import Part, joined, maps, parts_of, stacked
from localgenes.benchmark.figures._sources import Sources
from localgenes.modules.activity import ACTIVE
from localgenes.modules.cycle import cell_cycle
from localgenes.plotting.style import (
    ACCENT,
    plot,
)
from localgenes.preprocessing.cells import SAMPLE_COLUMN
from localgenes.preprocessing.pipeline import preprocess
from localgenes.preprocessing.pooling import pool


def _cycle_maps(sources: Sources) -> pd.DataFrame:
    studies, modules = sources.studies, sources.first.cycle_modules
    both = preprocess(
        pool({name: study.raw for name, study in studies.items()}), threads=sources.threads
    )
    merged = cell_cycle(both, seed=sources.seed, threads=sources.threads)[
        ["cycle 1", "cycle 2"]
    ].to_numpy()
    rows = [
        study.maps(name, ("phase", study.cycle["phase"]), modules)
        for name, study in studies.items()
    ]
    for name, study in studies.items():
        xy = merged[(both.obs[SAMPLE_COLUMN] == name).to_numpy()]
        rows.append(
            study.maps(f"{name}, by cycle genes", ("phase", study.cycle["phase"]), modules, xy)
        )
    return pd.concat(rows)


def table(sources: Sources) -> pd.DataFrame:
    own, parts = sources.first, {"A": _cycle_maps(sources)}
    for gene in own.marker_genes(sources.genes, 1):
        modules = own.modules_like(own.expression(gene), 3)
        rows = []
        for name, study in sources.studies.items():
            active = study.activity(modules) > ACTIVE
            # A cell belongs to the innermost module that is active in it: the one in fewest cells.
            innermost = active[
                (own.own_activity[list(modules)] > ACTIVE).sum().sort_values().index
            ].idxmax(axis=1)
            groups = ("module " + innermost.astype(str)).where(active.any(axis=1), "none")
            rows.append(study.maps(name, ("innermost module", groups), modules))
            if study is own:
                parts["C"] = pd.DataFrame(
                    {
                        "gene": gene,
                        "label": groups.to_numpy(),
                        "expression": own.expression(gene).astype(float),
                    }
                )
        parts["B"] = pd.concat(rows)
    return joined(parts)


def _levels(cells: pd.DataFrame) -> Part:
    order = cells.groupby("label")["expression"].mean().sort_values().index
    groups = [cells.loc[cells["label"] == name, "expression"] for name in order]

    def draw(strip: SubFigure) -> None:
        axes = strip.add_subplot(1, 2, 1)
        names = [f"{name}\n{len(group):,} cells" for name, group in zip(order, groups, strict=True)]
        axes.boxplot(groups, tick_labels=names, flierprops={"ms": 2}, medianprops={"color": ACCENT})
        for left in range(1, len(groups)):
            p_value = stats.mannwhitneyu(groups[left - 1], groups[left]).pvalue
            axes.text(
                left + 0.5,
                1.01,
                f"p = {p_value:.1g}",
                ha="center",
                size=7.5,
                transform=axes.get_xaxis_transform(),
            )
        axes.set_ylabel(cells["gene"].iloc[0])

    return Part("C  The gene by innermost module; Wilcoxon's test of neighbouring boxes", 2.4, draw)


@plot
def draw(table: pd.DataFrame) -> Figure:
    parts = parts_of(table)
    strips = [maps("A  The first sample's modules that follow the cell cycle best", parts["A"])]
    if "B" in parts:
        strips += [
            maps(f"B  Its modules that follow {parts['C']['gene'].iloc[0]} best", parts["B"]),
            _levels(parts["C"]),
        ]
    return stacked(strips)
