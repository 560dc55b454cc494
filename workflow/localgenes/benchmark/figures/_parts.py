"""What the figures share: lettered parts, and rows of maps of the cells."""

import textwrap
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from localgenes.plotting.cells import add_scale, paint_cells
from localgenes.plotting.modules import draw_terms
from localgenes.plotting.style import ACCENT, MUTED, SECOND, frame, module_color, shortened

WIDTH = 10.5
_FIXED_COLORS = {"G1": MUTED, "S": SECOND, "G2M": ACCENT, "none": "#dfe2e6"}


class Part(NamedTuple):
    """A strip of a figure: its title, its height in inches, and what draws it."""

    title: str
    height: float
    draw: Callable[[SubFigure], Any]


def joined(parts: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """One source table, with the `part` that each row belongs to."""
    return pd.concat([table.assign(part=name) for name, table in parts.items()], ignore_index=True)


def parts_of(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The reverse of `joined`."""
    return {
        name: rows.dropna(axis=1, how="all") for name, rows in table.groupby("part", sort=False)
    }


def stacked(parts: list[Part]) -> Figure:
    """The parts, one under another."""
    heights = [part.height + 0.35 for part in parts]
    figure = pyplot.figure(figsize=(WIDTH, sum(heights)))
    for strip, part in zip(
        figure.subfigures(len(parts), squeeze=False, height_ratios=heights).flat, parts, strict=True
    ):
        strip.suptitle(part.title, x=0.005, ha="left", weight="bold", size=10)
        part.draw(strip)
    return figure


def cell_map(
    row: str, title: str, xy: np.ndarray, value: Any = None, label: Any = None
) -> pd.DataFrame:
    """One map's source: the cells' places, and their values from 0 to 1 or their labels."""
    shown = (
        {"value": np.asarray(value, float)} if label is None else {"label": np.asarray(label, str)}
    )
    return pd.DataFrame({"row": row, "title": title, "x": xy[:, 0], "y": xy[:, 1], **shown})


def scaled(values: np.ndarray) -> np.ndarray:
    """Values over the 99th percentile of those above zero."""
    return values / np.quantile(values[values > 0], 0.99) if values.any() else values


def _paint_labels(axes: Axes, cells: pd.DataFrame, colors: dict[str, Any]) -> None:
    size = np.clip(2500 / len(cells), 0.6, 9)
    shuffled = cells.sample(frac=1, random_state=0)
    axes.scatter(
        shuffled["x"],
        shuffled["y"],
        size,
        [colors[name] for name in shuffled["label"]],
        linewidths=0,
        rasterized=True,
    )
    names = [name for name in colors if name in set(cells["label"])]
    if len(names) <= 5:
        handles = [axes.scatter([], [], 12, [colors[name]]) for name in names]
        axes.legend(
            handles,
            [shortened(name, 16) for name in names],
            fontsize=6,
            handletextpad=0,
            labelspacing=0.15,
            borderaxespad=0,
        )
    else:
        for name, (x, y) in cells.groupby("label")[["x", "y"]].median().iterrows():
            axes.text(x, y, shortened(name, 14), size=5, ha="center", clip_on=True)
    frame(axes)


def maps(title: str, table: pd.DataFrame, scale: str = "module activity") -> Part:
    """The rows of `cell_map`s in `table`."""
    rows = {
        row: list(cells.groupby("title", sort=False))
        for row, cells in table.groupby("row", sort=False)
    }
    columns = max(4, *map(len, rows.values()))
    side = (WIDTH - 1) / columns
    names = sorted(table["label"].dropna().unique()) if "label" in table else []
    colors = {name: _FIXED_COLORS.get(name, module_color(k + 1)) for k, name in enumerate(names)}

    def draw(strip: SubFigure) -> None:
        grid = strip.add_gridspec(len(rows), columns)
        for down, (row, panels) in enumerate(rows.items()):
            for across, (name, cells) in enumerate(panels):
                axes = strip.add_subplot(grid[down, across])
                if names and cells["label"].notna().any():
                    _paint_labels(axes, cells, colors)
                else:
                    paint_cells(
                        axes, cells[["x", "y"]].to_numpy(), cells["value"].to_numpy(), name, side
                    )
                axes.set_title(
                    textwrap.fill(name, max(int(11 * side), 20)), size=min(9, 5.2 * side)
                )
                axes.set_ylabel("" if across else shortened(row, int(16 * side)), size=8)
        if "value" in table:
            add_scale(strip, scale, len(rows) * side)

    return Part(title, len(rows) * (side + 0.15), draw)


def terms(title: str, table: pd.DataFrame) -> Part:
    """Modules' enriched gene sets, from `Sources.terms`."""
    if "term" not in table:
        return Part(
            title,
            0.3,
            lambda strip: strip.text(0.03, 0.2, "No gene set is enriched, or none is configured"),
        )

    def draw(strip: SubFigure) -> None:
        axes, spare = strip.subplots(1, 2)
        spare.set_axis_off()
        strip.colorbar(
            draw_terms(axes, table.astype({"module": int})), ax=axes, label="-log10 q", aspect=12
        )

    return Part(title, 0.8 + 0.17 * max(table["term"].nunique(), 5), draw)


def legend_beside(strip: SubFigure, axes: Axes) -> None:
    """The legend of `axes`, to the right of the strip."""
    strip.legend(*axes.get_legend_handles_labels(), loc="outside right center", fontsize=7.5)
