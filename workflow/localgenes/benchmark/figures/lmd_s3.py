"""LMD's Supplementary Figure 3: how clumped the cells are on each method's top genes."""

import pandas as pd
from matplotlib.figure import Figure, SubFigure

from localgenes.benchmark.figures._parts import Part, legend_beside, stacked
from localgenes.benchmark.figures._sources import Sources
from localgenes.plotting.style import INK, module_color, plot


def table(sources: Sources) -> pd.DataFrame:
    return sources.tables["density"]


@plot
def draw(table: pd.DataFrame) -> Figure:
    def curves(strip: SubFigure) -> None:
        grid = strip.subplots(1, 2)
        names = {
            "density_index": "density index",
            "dropped_share": "share of cells that detect none of them",
        }
        for axes, (measure, name) in zip(grid, names.items(), strict=True):
            for number, (label, rows) in enumerate(table.groupby("label", sort=False), start=1):
                if rows["method"].iloc[0] == "all":
                    axes.axhline(rows[measure].iloc[0], color=INK, ls=":", label=label)
                else:
                    axes.plot(
                        rows["genes"],
                        rows[measure],
                        "o-",
                        ms=3,
                        color=module_color(number),
                        label=label,
                    )
            sizes = table.loc[table["method"] != "all", "genes"].unique()
            axes.set(xscale="log", xlabel="top genes", ylabel=name)
            axes.minorticks_off()
            axes.set_xticks(sizes, map(str, sizes), size=7, rotation=90)
        legend_beside(strip, grid[0])

    return stacked([Part("Density index of the top genes", 3.4, curves)])
