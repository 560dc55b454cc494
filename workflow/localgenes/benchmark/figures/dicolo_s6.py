"""DiCoLo's Figure S6: how its genes change with the settings of the cell graph."""

import pandas as pd
from matplotlib.figure import Figure, SubFigure

from localgenes.benchmark.figures._parts import Part, legend_beside, stacked
from localgenes.benchmark.figures._sources import Sources
from localgenes.benchmark.metrics import overlap
from localgenes.plotting.style import (
    ACCENT,
    SECOND,
    plot,
)

_LEADING = 50
_AXES = {
    "neighbors": "neighbours per cell",
    "diffusion_components": "diffusion components (0: principal components)",
}


def table(sources: Sources) -> pd.DataFrame:
    def gene_sets(genes: pd.DataFrame) -> dict[str, pd.Index]:
        genes = genes.set_index("gene")
        return {
            "selected by any component": genes.index[genes["selected"]],
            f"first {_LEADING} by rank": genes.index[genes["rank"] <= _LEADING],
        }

    usual, *altered = sources.tables.values()
    rows = [
        (
            genes["setting"].iloc[0],
            genes["value"].iloc[0],
            condition,
            name,
            overlap(chosen, gene_sets(usual[usual["condition"] == condition])[name]),
        )
        for run in altered
        for condition, genes in run.groupby("condition", sort=False)
        for name, chosen in gene_sets(genes).items()
    ]
    return pd.DataFrame(rows, columns=["setting", "value", "condition", "gene_set", "jaccard"])


@plot
def draw(table: pd.DataFrame) -> Figure:
    def curves(strip: SubFigure) -> None:
        for axes, (setting, name) in zip(
            strip.subplots(1, 2, sharey=True), _AXES.items(), strict=True
        ):
            rows = table[table["setting"] == setting].sort_values("value")
            for number, (keys, line) in enumerate(rows.groupby(["condition", "gene_set"])):
                color = (ACCENT, SECOND)[number // 2]
                axes.plot(
                    line["value"],
                    line["jaccard"],
                    "o" if number % 2 else "s",
                    color=color,
                    label=": ".join(keys),
                )
            axes.set(
                xlabel=name,
                ylabel="Jaccard index with the default",
                ylim=(0, 1.02),
                xticks=rows["value"].unique(),
            )
        legend_beside(strip, max(strip.axes, key=lambda axes: len(axes.lines)))

    return stacked([Part("DiCoLo's genes under other cell graphs", 3, curves)])
