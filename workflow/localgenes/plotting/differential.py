"""Figures of DiCoLo's components."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from localgenes.plotting.style import ACCENT, MUTED, panels, plot, shortened

_MOST_COMPONENTS = 12
_NAMED_GENES = 7


@plot
def spectrum(spectrum: pd.DataFrame) -> Figure:
    """Draw the differential operator's eigenvalues, from a DiCoLo result's `spectrum`."""
    figure, (axes,) = panels(1, 1, (4.4, 2.9))
    axes.plot(spectrum.index, spectrum["eigenvalue"], "o-", color=MUTED, ms=4, lw=1)
    kept = spectrum[spectrum["kept"]]
    label = f"before the knee: {len(kept)} of {len(spectrum)}"
    axes.plot(kept.index, kept["eigenvalue"], "o", color=ACCENT, ms=5, label=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="component", ylabel="eigenvalue", ylim=(0, None))
    axes.legend()
    return figure


@plot
def loadings(loadings: pd.DataFrame) -> Figure:
    """Draw each component's sorted z-scores, from a DiCoLo result's `loadings`."""
    components = list(loadings.groupby("component"))[:_MOST_COMPONENTS]
    figure, grid = panels(len(components), 3, (2.9, 2.3))
    for axes, (number, table) in zip(grid, components, strict=True):
        table = table.sort_values("z", ascending=False)
        colors = np.where(table["selected"], ACCENT, MUTED)
        axes.scatter(np.arange(1, len(table) + 1), table["z"], 8, colors, linewidths=0)
        strongest = table.loc[table["selected"], "z"].abs().nlargest(_NAMED_GENES).index
        names = "\n".join(shortened(gene, 18) for gene in strongest)
        axes.text(
            0.97, 0.97, names, transform=axes.transAxes, ha="right", va="top", size=7, color=ACCENT
        )
        axes.set_title(f"component {number}: {table['selected'].sum()} genes")
    figure.supxlabel("genes, by loading", size=9)
    figure.supylabel("robust z-score of the loading", size=9)
    return figure
