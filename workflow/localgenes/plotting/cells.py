"""Values drawn on the cells' layout."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from localgenes.plotting.style import INTENSITY, notice, panels, plot, shortened

_MOST_POINTS = 8000
_PIXELS = 130


def paint_cells(axes: Axes, xy: np.ndarray, values: np.ndarray, title: str) -> None:
    """Colour cells by values from 0 to 1. Many cells become an image of local means."""
    placed = np.isfinite(xy).all(axis=1)
    xy, values = xy[placed], values[placed]
    if len(xy) <= _MOST_POINTS:
        order = np.argsort(values, kind="stable")
        size = np.clip(3500 / len(xy), 1.2, 14)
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
    axes.set_axis_off()


def add_scale(figure: Figure, label: str) -> None:
    """One colour bar from 0 to 1 for all panels."""
    scale = ScalarMappable(Normalize(0, 1), INTENSITY)
    height = figure.get_size_inches()[1]
    figure.colorbar(
        scale, ax=figure.axes, label=label, shrink=min(1.8 / height, 0.9), aspect=14, pad=0.01
    )


@plot
def on_cells(
    layout: pd.DataFrame, values: pd.DataFrame, *, label: str = "expression / its 99th percentile"
) -> Figure:
    """Draw each column of `values` on the two columns of `layout`; both are by cell.

    Columns with values above 1 are divided by the 99th percentile of their non-zero values.
    """
    if values.empty:
        return notice("Nothing to draw")
    columns = 4 if values.shape[1] <= 16 else 6
    figure, axes = panels(values.shape[1], columns, (1.9, 1.9))
    for panel, (name, column) in zip(axes, values.loc[layout.index].items(), strict=True):
        top = column[column > 0].quantile(0.99) if column.max() > 1 else 1
        paint_cells(panel, layout.to_numpy(), column.to_numpy() / top, str(name))
    add_scale(figure, label)
    figure.supxlabel(" against ".join(layout.columns[::-1]), fontsize=8)
    return figure
