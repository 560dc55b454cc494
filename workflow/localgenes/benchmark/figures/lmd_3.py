"""LMD's Figure 3: each method's AUROC on each data set."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure, SubFigure

from localgenes.benchmark.figures._parts import (
    Part,
    stacked,
)
from localgenes.benchmark.figures._sources import Sources
from localgenes.plotting.modules import label_grid
from localgenes.plotting.style import (
    INK,
    INTENSITY,
    plot,
)


def table(sources: Sources) -> pd.DataFrame:
    measures = sources.tables["markers"][["gold_standard", "dataset", "label", "auroc", "status"]]
    return measures.assign(
        rank=measures.groupby(["gold_standard", "dataset"])["auroc"].rank(
            ascending=False, method="min"
        )
    )


def _grid(standard: str, rows: pd.DataFrame) -> Part:
    order = rows.groupby("label")["rank"].median().sort_values(kind="stable").index
    values, ranks = (
        rows.pivot(index="label", columns="dataset", values=name).loc[order]
        for name in ("auroc", "rank")
    )

    def draw(strip: SubFigure) -> None:
        axes = strip.subplots()
        image = axes.imshow(ranks, INTENSITY.reversed(), vmin=1, vmax=len(order), aspect="auto")
        label_grid(axes, order, values.columns)
        axes.tick_params("x", labelrotation=20 * (values.shape[1] > 7))
        for (row, column), value in np.ndenumerate(values):
            color = "white" if ranks.iat[row, column] <= 1 + len(order) / 2.5 else INK
            axes.text(
                column,
                row,
                "failed" if np.isnan(value) else f"{value:.3f}",
                ha="center",
                va="center",
                size=8,
                color=color,
            )
        strip.colorbar(image, ax=axes, label="rank", aspect=14, pad=0.01).ax.invert_yaxis()

    return Part(f"AUROC on {standard}, by median rank", 0.6 + 0.22 * len(order), draw)


@plot
def draw(table: pd.DataFrame) -> Figure:
    return stacked([_grid(standard, rows) for standard, rows in table.groupby("gold_standard")])
