"""The look that all figures share, and how they are shown and saved."""

import functools
import inspect
import itertools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import color_sequences, pyplot
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_hex
from matplotlib.figure import Figure

ACCENT, SECOND, MUTED, INK = "#c2410c", "#1d6fa5", "#b4b9c0", "#22262b"
INTENSITY = LinearSegmentedColormap.from_list(
    "intensity", ["#dfe2e6", "#f6a04d", ACCENT, "#5c1606"]
)
NOTICE = "Comment"  # the text field of a PNG that says why it is empty
# Okabe and Ito's colours, which stay apart for colour-blind readers, and then more.
_CONDITIONS = [
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#6b4c9a",
    "#8c6d31",
]
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": INK,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 150,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a $ in a gene's or a sample's name is only a $
    "axes.formatter.use_mathtext": False,
}


def plot(draw: Callable[..., Figure]) -> Callable[..., Figure | None]:
    """Draw in the shared style, and take `show` and `save` as scanpy's plots do."""

    @functools.wraps(draw)
    def styled(
        *args: Any,
        show: bool | None = None,
        save: str | Path | list[str] | None = None,
        **kwargs: Any,
    ) -> Figure | None:
        with pyplot.rc_context(_STYLE):
            figure = draw(*args, **kwargs)
            for path in save if isinstance(save, list) else filter(None, [save]):
                is_png = str(path).endswith(".png")
                figure.savefig(path, metadata={NOTICE: figure.get_label()} if is_png else None)
                if isinstance(save, list):  # laying a figure out takes longer than drawing it
                    figure.set_layout_engine("none")
        if show or (show is None and save is None):
            pyplot.show()
            return None
        pyplot.close(figure)
        return figure

    usage = (
        "`save` is a file to write, or a list. With `save` or `show=False`, the figure is returned."
    )
    styled.__doc__ = f"{draw.__doc__}\n\n    {usage}"
    own = inspect.signature(draw)
    added = [
        inspect.signature(styled, follow_wrapped=False).parameters[n] for n in ("show", "save")
    ]
    styled.__signature__ = own.replace(parameters=[*own.parameters.values(), *added])  # type: ignore[attr-defined]
    return styled


def panels(count: int, columns: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels of `size` inches each, in rows of up to `columns`."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure, grid = pyplot.subplots(
        rows, columns, figsize=(size[0] * columns + 0.6, size[1] * rows + 0.3), squeeze=False
    )
    for unused in grid.flat[count:]:
        unused.remove()
    return figure, list(np.ravel(grid)[:count])


def notice(text: str) -> Figure:
    """A figure that says why there is nothing to draw."""
    figure = pyplot.figure(figsize=(5, 0.8))
    figure.set_label(text)
    figure.text(0.5, 0.5, text, ha="center", va="center", color=INK)
    return figure


def shortened(name: object, most: int = 40) -> str:
    """A label that fits."""
    text = str(name)
    return text if len(text) <= most else text[: most - 1] + "…"


def condition_colors(conditions: Iterable[str]) -> dict[str, str]:
    """A colour for each of a study's conditions, whatever order a figure has them in."""
    palette = itertools.cycle(_CONDITIONS + list(map(to_hex, color_sequences["tab20b"])))
    return dict(zip(sorted(set(conditions)), palette, strict=False))


def module_color(number: int) -> Any:
    """A module's colour, the same in every figure. Neighbouring numbers differ in hue."""
    palette = (
        color_sequences["tab10"] + color_sequences["tab20b"][1::2] + color_sequences["tab20"][1::2]
    )
    return palette[(int(number) - 1) % len(palette)]


def frame(axes: Axes) -> None:
    """A light box and no ticks, for coordinates that have no units."""
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color="#e3e6e9", linewidth=0.7)
