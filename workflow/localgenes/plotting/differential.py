"""Figures of DiCoLo's components."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from localgenes.differential.paper.operators import gene_operator
from localgenes.graph.layout import neighbor_layout
from localgenes.numerics.multiple_testing import SIGNIFICANT
from localgenes.numerics.threads import serial_blas
from localgenes.plotting.style import (
    ACCENT,
    MUTED,
    condition_colors,
    frame,
    module_color,
    notice,
    panels,
    plot,
    shortened,
)
from localgenes.settings import OperatorSettings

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


@serial_blas
def place_genes(distances: dict[str, pd.DataFrame], genes: pd.DataFrame) -> pd.DataFrame:
    """Per condition, two coordinates for each gene from its diffusion map, and its module."""
    tables = []
    for condition, matrix in distances.items():
        values, vectors = gene_operator(matrix.to_numpy(), OperatorSettings().gene_neighbors)
        x, y = neighbor_layout(
            (vectors * values / np.maximum(abs(vectors[:, :1]), 1e-3))[:, 1:21], threads=1
        ).T
        tables.append(
            pd.DataFrame(
                {"condition": condition, "x": x, "y": y, "module": genes["module"]}, matrix.index
            )
        )
    return pd.concat(tables).astype({"module": "Int64"})


@plot
def gene_embedding(places: pd.DataFrame) -> Figure:
    """Draw the genes of each condition, from `place_genes`, coloured by the first one's modules."""
    conditions = list(places.groupby("condition", sort=False))
    figure, grid = panels(len(conditions), 2, (3.6, 3.3))
    for axes, (condition, table) in zip(grid, conditions, strict=True):
        axes.scatter(table["x"], table["y"], 5, "#d5d9dd", linewidths=0)
        for module, members in table.groupby("module"):
            axes.scatter(
                members["x"],
                members["y"],
                14,
                [module_color(module)],
                linewidths=0,
                label=f"{shortened(conditions[0][0], 16)}-{module}",
            )
        axes.set_title(f"genes in {shortened(condition, 30)}")
        frame(axes)
    handles, labels = grid[0].get_legend_handles_labels()
    if labels:
        figure.legend(
            handles, labels, loc="outside right center", title="module", ncols=1 + len(labels) // 15
        )
    return figure


def shown_modules(on: pd.DataFrame, xy: pd.DataFrame, modules: pd.DataFrame) -> pd.DataFrame:
    """The table for `cells.side_by_side`: the modules with q < 0.05, or all if none were tested."""
    if "q_value" in modules:
        modules = modules[modules["q_value"] < SIGNIFICANT].sort_values(
            "significant", ascending=False, kind="stable"
        )
    labels = {
        str(number): f"module {on['condition'].iloc[0]}-{number}; "
        + (f"q = {row['q_value']:.1g}, {row['replication']}" if "q_value" in row else "not tested")
        for number, row in modules.head(_MOST_COMPONENTS).iterrows()
    }
    return pd.concat(
        [on[["condition", "sample", "cell"]], xy, on[list(labels)].rename(columns=labels)], axis=1
    )


@plot
def support(
    support: pd.DataFrame, modules: pd.DataFrame, colors: Mapping[str, str] | None = None
) -> Figure:
    """Draw each sample's share of active cells against its held-out co-localization, per module."""
    import seaborn

    if "significant" not in modules:
        return notice("Modules were not tested: no cells were held out")
    shown = modules[modules["q_value"] < SIGNIFICANT].head(_MOST_COMPONENTS)
    if shown.empty:
        return notice(f"Nothing significant, of {len(modules)} modules tested")
    conditions = support["condition"].unique()
    colors = dict(colors or condition_colors(conditions))
    figure, grid = panels(len(shown), 3, (3.8, 3.2))
    for axes, (number, module) in zip(grid, shown.iterrows(), strict=True):
        own = support[support["module"] == number].dropna(subset="colocalization")
        own = own.assign(percent=100 * own["active_share"])
        if len(own):
            seaborn.scatterplot(
                own,
                x="percent",
                y="colocalization",
                hue="condition",
                palette=colors,
                legend=False,
                ax=axes,
            )
        for row in own.itertuples():
            place = row.percent, row.colocalization
            axes.annotate(
                shortened(row.sample, 16), place, (3, 2), textcoords="offset points", size=5
            )
        axes.set(xlabel="", ylabel="")
        axes.axhline(0, color=MUTED, lw=0.6)
        axes.set_title(f"module {conditions[0]}-{number}: {module['replication']}")
    dots = [Line2D([], [], ls="", marker="o", color=colors[name]) for name in conditions]
    figure.legend(
        dots, [shortened(name, 20) for name in conditions], loc="outside upper center", ncols=2
    )
    figure.supxlabel("active cells in the sample (%)", size=9)
    figure.supylabel("co-localization", size=9)
    return figure
