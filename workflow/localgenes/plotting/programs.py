"""Figures of a study's programs and their changes."""

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from localgenes.plotting.cells import panels_of
from localgenes.plotting.modules import colour_bar, grid_axes
from localgenes.plotting.style import ACCENT, INK, SECOND, notice, plot
from localgenes.programs.tables import ALL_CELLS, is_faint

_CHANGE = LinearSegmentedColormap.from_list("change", [SECOND, "#f1f2f4", ACCENT])


def _short(number: int, name: str, genes: int = 3) -> str:
    return f"{number}. {', '.join(name.partition(' (')[0].split(', ')[:genes])}"


@plot
def programs(layout: pd.DataFrame, activity: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    """Draw each program's `activity` on the cells' layout, under its name in `summary`."""
    named = activity.rename(columns=lambda number: _short(number, summary.loc[number, "name"], 2))
    return panels_of(layout, named, "program activity", "No programs")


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
