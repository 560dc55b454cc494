"""Figures of modules: their genes, their cell types, their samples and their gene sets."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import leaves_list

from localgenes.modules.treecut import average_linkage
from localgenes.numerics.multiple_testing import SIGNIFICANT
from localgenes.plotting.style import (
    INK,
    INTENSITY,
    MUTED,
    module_color,
    notice,
    panels,
    plot,
    shortened,
)

_MOST_PIXELS = 900
_TERMS_PER_MODULE, _MOST_TERMS = 3, 90


def _draw_tree(axes: Axes, tree: np.ndarray) -> None:
    position = list(np.argsort(leaves_list(tree)).astype(float))
    height, lines = [tree[0, 2]] * len(position), []
    for left, right, top, _ in tree:
        (x, low), (other_x, other_low) = ((position[int(k)], height[int(k)]) for k in (left, right))
        lines.append([(x, low), (x, top), (other_x, top), (other_x, other_low)])
        position.append((x + other_x) / 2)
        height.append(top)
    axes.add_collection(LineCollection(lines, colors=INK, linewidths=0.35))
    axes.set_ylim(tree[0, 2], tree[-1, 2] * 1.01 + 1e-9)
    axes.set_axis_off()


def tree_order(distances: pd.DataFrame, modules: pd.DataFrame) -> pd.DataFrame:
    """The genes in the order of their tree, with their modules."""
    order = (
        leaves_list(average_linkage(distances.to_numpy())) if len(distances) > 1 else slice(None)
    )
    return modules[["module"]].reindex(distances.index[order]).astype("Int64")


@plot
def heatmap(
    distances: pd.DataFrame, modules: pd.DataFrame, *, label: str = "Jaccard distance"
) -> Figure:
    """Draw the distances between genes under their tree, with their modules along two edges."""
    if len(distances) < 3:
        return notice("No genes were selected")
    ordered = tree_order(distances, modules)["module"]
    count, step = len(ordered), 1 + len(ordered) // _MOST_PIXELS
    figure, grid = pyplot.subplot_mosaic(
        [[".", "tree"], [".", "top"], ["left", "map"]],
        figsize=(7.8, 7.6),
        width_ratios=(1, 40),
        height_ratios=(6, 1, 40),
    )
    _draw_tree(grid["tree"], average_linkage(distances.to_numpy()))
    grid["tree"].set_xlim(-0.5, count - 0.5)
    shown = ordered.index[::step]
    values = distances.loc[shown, shown].to_numpy()
    low, high = np.quantile(values[values > 0], [0.003, 0.9]) if values.any() else (0, 1)
    image = grid["map"].imshow(values, INTENSITY.reversed(), vmin=low, vmax=high, aspect="auto")
    figure.colorbar(image, ax=grid["map"], label=label, shrink=0.4, pad=0.02)
    colors = to_rgba_array(
        ["white" if pd.isna(module) else module_color(module) for module in ordered]
    )
    grid["top"].imshow(colors[None], aspect="auto", interpolation="nearest")
    grid["left"].imshow(colors[:, None], aspect="auto", interpolation="nearest")
    for name in ("top", "left", "map"):
        grid[name].set(xticks=[], yticks=[], frame_on=False)
    grid["map"].set_xlabel(f"{count:,} genes; colours and numbers are modules, white is none")
    middles = (
        pd.Series(np.arange(count))
        .groupby(ordered.to_numpy(float, na_value=np.nan))
        .median()
        .sort_values()
    )
    # Labels are pushed apart, and a line joins each to its module.
    gap = count * min(1 / 60, 1 / max(len(middles), 1)) * np.arange(len(middles))
    spots = (
        np.minimum(np.maximum.accumulate(middles.to_numpy() - gap), count - gap.max(initial=0))
        + gap
    )
    for (module, middle), spot in zip(middles.items(), spots, strict=True):
        line = {"arrowstyle": "-", "color": MUTED, "lw": 0.6, "shrinkA": 0, "shrinkB": 0}
        grid["left"].annotate(
            f"{module:.0f}",
            (-0.5, middle),
            (-2, spot),
            ha="right",
            va="center",
            size=7,
            arrowprops=line,
        )
    return figure


def grid_axes(rows: pd.Index, columns: pd.Index, longest: int = 40) -> tuple[Figure, Axes]:
    """A figure that fits a labelled grid."""
    margins = [
        0.075 * min(max(len(str(name)) for name in names), longest) for names in (rows, columns)
    ]
    size = (
        1.6 + margins[0] + 0.2 * max(len(columns), 6),
        0.6 + margins[1] + 0.17 * max(len(rows), 9),
    )
    figure, (axes,) = panels(1, 1, size)
    label_grid(axes, rows, columns, longest)
    return figure, axes


def label_grid(axes: Axes, rows: pd.Index, columns: pd.Index, longest: int = 40) -> None:
    """Name the rows, from the top, and the columns of a grid."""
    names = [shortened(name, longest) for name in columns]
    axes.set_yticks(range(len(rows)), [shortened(name, longest) for name in rows], size=7.5)
    axes.set_xticks(range(len(columns)), names, size=7.5, rotation=90 * (max(map(len, names)) > 2))
    axes.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(rows) - 0.5, -0.5))


def colour_bar(figure: Figure, axes: Axes, artist: Any, label: str) -> None:
    """A bar of one height, at the top of a grid."""
    figure.colorbar(
        artist,
        ax=axes,
        label=label,
        shrink=min(1, 1.8 / figure.get_size_inches()[1]),
        anchor=(0, 1),
        aspect=12,
    )


@plot
def cell_types(table: pd.DataFrame) -> Figure:
    """Draw each module's Jaccard index with each cell type, from `module_cell_types`."""
    if table.empty:
        return notice("No modules, or no cell labels")
    index, specific = (
        table.pivot(index="label", columns="module", values=name)
        for name in ("jaccard", "specific")
    )
    order = index.columns[np.argsort(index.to_numpy().argmax(axis=0), kind="stable")]
    figure, axes = grid_axes(index.index, order)
    image = axes.imshow(index[order], INTENSITY, vmin=0, vmax=1, aspect="auto")
    rows, columns = np.nonzero(specific[order].to_numpy(bool))
    axes.scatter(columns, rows, 8, "white")
    axes.set_xlabel("module (a dot marks one that is specific to the type)")
    colour_bar(figure, axes, image, "Jaccard index")
    return figure


@plot
def across_samples(shares: pd.DataFrame) -> Figure:
    """Draw modules by samples: the share of active cells where the module is found."""
    if shares.empty:
        return notice("No modules")
    figure, axes = grid_axes(shares.index, shares.columns)
    image = axes.imshow(
        shares.where(shares > 0), INTENSITY, vmin=-0.1 * shares.max(axis=None), aspect="auto"
    )
    axes.set_title("white: not found", size=8)
    colour_bar(figure, axes, image, "share of cells active")
    return figure


def top_terms(enrichment: pd.DataFrame) -> pd.DataFrame:
    """Each module's few best gene sets, with every module in which one of them is significant."""
    hits = enrichment[enrichment["q_value"] < SIGNIFICANT].sort_values(
        ["module", "p_value"], kind="stable", ignore_index=True
    )
    each = np.clip(_MOST_TERMS // max(hits["module"].nunique(), 1), 1, _TERMS_PER_MODULE)
    best = hits.groupby("module").head(int(each))
    return pd.concat([best, hits[hits["term"].isin(best["term"])].drop(best.index)])


@plot
def enrichment(table: pd.DataFrame) -> Figure:
    """Draw each module's best gene sets as bubbles, from `enrich`."""
    hits = top_terms(table)
    if hits.empty:
        return notice("No gene set is enriched at q < 0.05")
    terms, modules = (pd.Index(hits[name].unique()) for name in ("term", "module"))
    figure, axes = grid_axes(terms, modules, longest=60)
    colour_bar(figure, axes, draw_terms(axes, hits), "-log10 q")
    return figure


def draw_terms(axes: Axes, hits: pd.DataFrame) -> PathCollection:
    """A bubble for each row of an enrichment table."""
    (row, terms), (column, modules) = (pd.factorize(hits[name]) for name in ("term", "module"))
    label_grid(axes, terms, modules, longest=60)
    strength = -np.log10(hits["q_value"].clip(lower=1e-30))
    area = 12 + 130 * hits["overlap"] / hits["module_genes"]
    bubbles = axes.scatter(
        column, row, area, c=strength, cmap=INTENSITY, vmin=0, edgecolors=INK, linewidths=0.4
    )
    axes.grid(color="#eceef0")
    axes.set(axisbelow=True, xlabel="module (area: its share of genes in the set)")
    return bubbles
