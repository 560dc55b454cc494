"""Figures of a study's programs and their changes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from localgenes.design.model import FEWEST_CELLS
from localgenes.plotting.cells import panels_of, places_of
from localgenes.plotting.modules import colour_bar, grid_axes, label_grid
from localgenes.plotting.style import (
    ACCENT,
    INK,
    INTENSITY,
    MUTED,
    SECOND,
    condition_colors,
    notice,
    panels,
    plot,
    shortened,
)
from localgenes.programs.tables import ALL_CELLS, is_faint

if TYPE_CHECKING:
    from anndata import AnnData

    from localgenes.programs.find import Programs

_DOT_AREAS = (2, 110)
_CHANGE = LinearSegmentedColormap.from_list("change", [SECOND, "#f1f2f4", ACCENT])


def _short(number: int, name: str, genes: int = 3) -> str:
    return f"{number}. {', '.join(name.partition(' (')[0].split(', ')[:genes])}"


@plot
def programs(
    layout: AnnData | pd.DataFrame,
    activity: Programs | pd.DataFrame,
    summary: pd.DataFrame | None = None,
) -> Figure:
    """Draw where each program is active.

    Give an AnnData or a layout, and either the result of `find_programs` or its two tables.
    """
    if not isinstance(activity, pd.DataFrame):
        activity, summary = activity.activity, activity.summary
    if summary is not None:
        activity = activity.rename(columns=lambda own: _short(own, summary.loc[own, "name"], 2))
    return panels_of(places_of(layout), activity, "program activity", "No programs")


def by_type(by_sample: pd.DataFrame) -> pd.DataFrame:
    """For each program and cell type: the share of active cells, and the level as a part of its highest."""
    own = by_sample[by_sample["cells"] != ALL_CELLS].dropna(subset="level")
    sums = (
        own.assign(share=own["share"] * own["n_cells"], level=2 ** own["level"] * own["n_cells"])
        .groupby(["program", "cells"])[["share", "level", "n_cells"]]
        .sum()
    )
    means = sums[["share", "level"]].div(sums["n_cells"], axis=0)[sums["n_cells"] >= FEWEST_CELLS]
    highest = means["level"].groupby("program").transform("max")
    return means.assign(level=means["level"] / highest).reset_index()


@plot
def dot_plot(by_sample: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    """Draw programs by cell types, from the tables `by_sample` and `summary` of `find_programs`."""
    import seaborn

    if (table := by_type(by_sample)).empty:
        return notice("No programs, or no labelled cell types")
    types = pd.Index(sorted(table["cells"].unique()))
    best = table.loc[table.groupby("program")["level"].idxmax()].sort_values("cells", kind="stable")
    order = pd.Index(best["program"])
    rows = pd.Index([_short(number, summary.loc[number, "name"]) for number in order])
    figure, axes = grid_axes(rows, types)
    seaborn.scatterplot(
        x=types.get_indexer(table["cells"]),
        y=order.get_indexer(table["program"]),
        size=table["share"].to_numpy(),
        hue=table["level"].to_numpy(),
        sizes=_DOT_AREAS,
        size_norm=(0, 1),
        hue_norm=(0, 1),
        palette=INTENSITY,
        linewidth=0,
        legend=False,
        ax=axes,
    )
    label_grid(axes, rows, types)
    colour_bar(figure, axes, ScalarMappable(cmap=INTENSITY), "level / its highest")
    for share in (0.1, 0.5, 1):
        axes.scatter([], [], np.interp(share, (0, 1), _DOT_AREAS), MUTED, label=f"{share:.0%}")
    figure.legend(loc="outside upper right", ncols=3, title="cells with the program on")
    return figure


@plot
def levels(
    by_sample: pd.DataFrame,
    summary: pd.DataFrame,
    sheet: pd.DataFrame,
    colors: Mapping[str, str] | None = None,
) -> Figure:
    """Draw each program's level in each sample, by the `condition` of `sheet`. Lines join a `donor`."""
    import seaborn

    table = by_sample[by_sample["cells"] == ALL_CELLS].dropna(subset="level")
    table = table.join(sheet.reindex(columns=["condition", "donor"]), on="sample")
    if (table := table.dropna(subset="condition")).empty:
        return notice("No programs, or no sample has a condition")
    order = pd.Index(sorted(table["condition"].unique()))
    table = table.assign(x=order.get_indexer(table["condition"]))
    figure, grid = panels(table["program"].nunique(), 5, (max(1.7, 0.45 * len(order)), 1.8))
    for axes, (number, own) in zip(grid, table.groupby("program"), strict=True):
        for _, donor in own.groupby(["donor", "x"])["level"].mean().groupby("donor"):
            axes.plot(donor.index.get_level_values("x"), donor, color=MUTED, lw=0.6, zorder=0)
        seaborn.scatterplot(
            own,
            x="x",
            y="level",
            hue="condition",
            palette=dict(colors or condition_colors(order)),
            s=18,
            legend=False,
            ax=axes,
        )
        axes.set_xticks(range(len(order)), [shortened(name, 14) for name in order], size=7.5)
        axes.tick_params("x", rotation=45 * (len(order) > 2))
        axes.set(xlabel="", ylabel="", xlim=(-0.5, len(order) - 0.5))
        axes.set_title(shortened(_short(number, summary.loc[number, "name"], 2), 21), size=8)
    figure.supylabel("level (log2 counts per million)", size=9)
    return figure


@plot
def changes(table: pd.DataFrame) -> Figure:
    """Draw each program's change of level in each group of cells, from `program_changes`."""
    table = table[(table["measure"] == "level") & ~is_faint(table)]
    if table.empty:
        return notice("No programs, or no sample with enough cells")
    several = table["comparison"].nunique() > 1
    table = table.assign(
        row=list(map(_short, table["program"], table["name"])),
        column=table["cells"]
        + np.where(table["p_value"].isna(), " (untested)", "")
        + (": " + table["comparison"] if several else ""),
        in_type=table["cells"] != ALL_CELLS,
    )
    rows = pd.Index(table.groupby("row")["effect"].mean().sort_values(ascending=False).index)
    columns = pd.Index(table.sort_values(["comparison", "in_type", "cells"])["column"].unique())
    effects = table.pivot(index="row", columns="column", values="effect").reindex(rows)[columns]
    figure, axes = grid_axes(rows, columns)
    limit = max(np.abs(table["effect"]).max(), 1e-3)
    image = axes.imshow(effects, _CHANGE, vmin=-limit, vmax=limit, aspect="auto")
    found = table[table["significant"].astype(bool)]
    axes.scatter(columns.get_indexer(found["column"]), rows.get_indexer(found["row"]), 7, INK)
    colour_bar(figure, axes, image, "change in level (log2)")
    axes.set_title("" if several else table["comparison"].iloc[0])
    return figure
