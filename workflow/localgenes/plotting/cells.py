"""Values drawn on the cells' layout."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure, SubFigure

from localgenes.errors import InputError, require_known
from localgenes.plotting.style import (
    ACCENT,
    INTENSITY,
    MUTED,
    SECOND,
    frame,
    notice,
    panels,
    plot,
    shortened,
)

if TYPE_CHECKING:  # most figures need only tables, and anndata takes a second to import
    from anndata import AnnData

_MOST_POINTS = 8000
_PIXELS = 130


def paint_cells(
    axes: Axes, xy: np.ndarray, values: np.ndarray, title: str, inches: float = 1.9
) -> None:
    """Colour cells by values from 0 to 1. Many cells become an image of local means."""
    placed = np.isfinite(xy).all(axis=1)
    xy, values = xy[placed], np.nan_to_num(values[placed])
    if len(xy) <= _MOST_POINTS:
        order = np.argsort(values, kind="stable")
        size = np.clip(1000 * inches**2 / max(len(xy), 1), 1.2, 14)
        colors = INTENSITY(np.clip(values[order], 0, 1).astype(float))
        axes.scatter(xy[order, 0], xy[order, 1], size, colors, linewidths=0, rasterized=True)
    else:
        low, high = xy.min(axis=0), xy.max(axis=0)
        pixel = ((xy - low) / np.maximum(high - low, 1e-12) * (_PIXELS - 1)).astype(int) @ [
            1,
            _PIXELS,
        ]
        cells, sums = (np.bincount(pixel, weights, _PIXELS**2) for weights in (None, values))
        means = np.divide(sums, cells, out=np.full(len(sums), np.nan), where=cells > 0)
        image = means.reshape(_PIXELS, _PIXELS)
        axes.imshow(
            image, INTENSITY, vmin=0, vmax=1, origin="lower", aspect="auto", interpolation="none"
        )
    axes.set_title(shortened(title, 26))
    frame(axes)


def add_scale(figure: Figure | SubFigure, label: str, height: float) -> None:
    """One colour bar from 0 to 1 for all panels, which are `height` inches in all."""
    scale = ScalarMappable(Normalize(0, 1), INTENSITY)
    figure.colorbar(
        scale, ax=figure.axes, label=label, shrink=min(1.8 / height, 0.9), aspect=14, pad=0.01
    )


def panels_of(
    layout: pd.DataFrame, values: pd.DataFrame, label: str, empty: str = "No modules"
) -> Figure:
    """A panel for each column of `values`, which run from 0 to 1."""
    if values.empty:
        return notice(empty)
    columns = 4 if values.shape[1] <= 16 else 6
    figure, axes = panels(values.shape[1], columns, (1.9, 1.9))
    for panel, (name, column) in zip(axes, values.loc[layout.index].items(), strict=True):
        paint_cells(panel, layout.to_numpy(), column.to_numpy(), str(name))
    add_scale(figure, label, figure.get_figheight())
    figure.supxlabel(" against ".join(layout.columns[::-1]), fontsize=8)
    return figure


def places_of(cells: AnnData | pd.DataFrame) -> pd.DataFrame:
    """The layout of an AnnData's cells, or a layout as it is."""
    if isinstance(cells, pd.DataFrame):
        return cells
    from localgenes.graph.layout import cell_layout

    return cell_layout(cells)


@plot
def genes(layout: AnnData | pd.DataFrame, expression: str | Sequence[str] | pd.DataFrame) -> Figure:
    """Draw genes on the map of cells.

    Give an AnnData and the genes' names, or a layout and a table of cells by genes.
    """
    if not isinstance(expression, pd.DataFrame):
        if isinstance(layout, pd.DataFrame):
            raise InputError("a layout has no genes. Give the AnnData in its place.")
        names = [expression] if isinstance(expression, str) else list(dict.fromkeys(expression))
        require_known("the list", names, layout.var_names)
        expression = layout[:, names].to_df()
    layout = places_of(layout)
    top = expression.where(expression > 0).quantile(0.99)
    return panels_of(
        layout, expression / top, "expression / its 99th percentile", "No genes to draw"
    )


@plot
def activity(layout: AnnData | pd.DataFrame, activity: pd.DataFrame) -> Figure:
    """Draw each module's activity, from `module_activity`, on an AnnData's cells or on a layout."""
    named = activity.rename(columns=lambda name: f"module {name}" if str(name).isdigit() else name)
    return panels_of(places_of(layout), named, "module activity")


@plot
def side_by_side(table: pd.DataFrame, *, by: str, empty: str = "No modules") -> Figure:
    """Draw a row of panels for each module, and a column for each group of cells.

    `table` has a row per cell: its group in `by`, its place in `x` and `y`, then the modules.
    `empty` is what to say if there is none.
    """
    modules = table.columns[table.columns.get_loc("y") + 1 :]
    if len(modules) == 0:
        return notice(empty)
    groups = list(table.groupby(by, sort=False))
    side = 1.9 if len(groups) <= 4 else 1.15
    figure, axes = panels(len(modules) * len(groups), len(groups), (side + 0.6 / len(groups), side))
    for row, module in enumerate(modules):
        for column, (name, cells) in enumerate(groups):
            panel = axes[row * len(groups) + column]
            paint_cells(panel, cells[["x", "y"]].to_numpy(), cells[module].to_numpy(), "", side)
            panel.set_title(shortened(name, int(13 * side)) if row == 0 else "", size=8)
        first = axes[row * len(groups)]
        text = "\n".join(shortened(line, int(16 * side)) for line in str(module).split("; "))
        first.text(
            -0.04,
            0.5,
            text,
            transform=first.transAxes,
            rotation=90,
            ha="right",
            va="center",
            ma="center",
            size=8,
        )
    add_scale(figure, "module activity", figure.get_figheight())
    return figure


@plot
def cell_cycle(layout: AnnData | pd.DataFrame, cycle: pd.DataFrame) -> Figure:
    """Draw the phases from `cell_cycle` on the cells' layout, and on the cycle's own."""
    figure, axes = panels(2, 2, (3.3, 3))
    layout = places_of(layout)
    cycle = cycle.loc[layout.index]
    for panel, xy, title in zip(
        axes,
        (layout, cycle[["cycle 1", "cycle 2"]]),
        ("all genes", "cycle genes alone"),
        strict=True,
    ):
        for phase, color in {"G1": MUTED, "S": SECOND, "G2M": ACCENT}.items():
            points = xy[cycle["phase"] == phase].to_numpy().T
            size = np.clip(70 / np.sqrt(len(xy)), 0.5, 4)
            panel.plot(
                *points,
                "o",
                ms=size,
                mew=0,
                color=color,
                label=f"{phase}: {points.shape[1]:,}",
                rasterized=True,
            )
        panel.set_title(title)
        frame(panel)
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside right center", markerscale=6 / size
    )
    return figure
