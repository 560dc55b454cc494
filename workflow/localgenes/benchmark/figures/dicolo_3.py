"""DiCoLo's Figure 3: each method's normalized AUPRC over the three sweeps, told and blind."""

import pandas as pd
from matplotlib.figure import Figure, SubFigure

from localgenes.benchmark.figures._parts import Part, legend_beside, stacked
from localgenes.benchmark.figures._sources import Sources
from localgenes.plotting.style import module_color, plot

_AXES = {
    "share": "neighbourhood's share of the cells",
    "dropout": "dropout",
    "genes": "genes in the module",
}


def table(sources: Sources) -> pd.DataFrame:
    runs = sources.tables["differential"]
    scores = runs.groupby(["dataset", "arm", "parameter", "label", "value"], sort=False)[
        "normalized_auprc"
    ]
    return scores.agg(
        mean="mean", sem="sem", median="median", runs="count", failed=lambda own: own.isna().sum()
    ).reset_index()


def _scenario(title: str, rows: pd.DataFrame, labels: list[str]) -> Part:
    def draw(strip: SubFigure) -> None:
        grid = strip.subplots(1, rows["parameter"].nunique(), sharey=True, squeeze=False)[0]
        for axes, (parameter, sweep) in zip(
            grid, rows.groupby("parameter", sort=False), strict=True
        ):
            for label, line in sweep.sort_values("value").groupby("label"):
                failed = rows.loc[rows["label"] == label, "failed"].sum()
                name = f"{label}: {failed} failed" if failed else label
                color = module_color(labels.index(label) + 1)
                axes.errorbar(
                    line["value"],
                    line["mean"],
                    line["sem"].fillna(0),
                    fmt="o-",
                    ms=3,
                    lw=1.2,
                    color=color,
                    label=name,
                )
            axes.set(xlabel=_AXES[parameter], ylim=(-0.05, 1.05))
        grid[0].set_ylabel("normalized AUPRC")
        legend_beside(strip, grid[0])

    return Part(title, 1.9, draw)


@plot
def draw(table: pd.DataFrame) -> Figure:
    labels, runs = sorted(table["label"].unique()), (table["runs"] + table["failed"]).max()
    cases = table.groupby(["dataset", "arm"], sort=False)
    return stacked(
        [
            _scenario(f"{name}, {arm} (mean and standard error, {runs} repeats)", rows, labels)
            for (name, arm), rows in cases
        ]
    )
