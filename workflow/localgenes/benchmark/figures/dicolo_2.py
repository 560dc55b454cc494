"""DiCoLo's Figure 2: six simulated modules, of which four differ between the conditions."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure, SubFigure

from localgenes.benchmark.figures._parts import (
    Part,
    cell_map,
    joined,
    legend_beside,
    maps,
    parts_of,
    stacked,
)
from localgenes.benchmark.figures._sources import Sources
from localgenes.benchmark.simulation import six_modules
from localgenes.differential.paper.operators import (
    differential_spectrum,
    gene_operator,
    normalized_kernel,
)
from localgenes.differential.stages import dicolo
from localgenes.graph.layout import cell_layout
from localgenes.numerics.knee import knee_index
from localgenes.plotting.style import (
    ACCENT,
    INK,
    INTENSITY,
    MUTED,
    module_color,
    plot,
)
from localgenes.preprocessing.cells import SAMPLE_COLUMN
from localgenes.preprocessing.pipeline import preprocess
from localgenes.preprocessing.pooling import pool
from localgenes.settings import OperatorSettings

_SIDES, _OTHER_GENES = ("first", "second"), 50


def table(sources: Sources) -> pd.DataFrame:
    seed, threads = sources.seed, sources.threads
    raws, modules = six_modules(sources.conditions[0], sources.conditions[1], seed)
    module_of = pd.Series({gene: name for name, genes in modules.items() for gene in genes})
    both = preprocess(pool(dict(zip(_SIDES, sources.conditions, strict=True))), threads=threads)
    xy, side = cell_layout(both, seed=seed, threads=threads).to_numpy(), both.obs[SAMPLE_COLUMN]
    places = [cell_map("cells", "condition", xy, label=side)]
    for name, raw in zip(_SIDES, raws, strict=True):
        inside = raw.obs[raw.obs.columns.intersection(list(modules))]
        places.append(
            cell_map(
                "cells",
                name,
                xy[(side == name).to_numpy()],
                label=inside.idxmax(axis=1).where(inside.any(axis=1), "none"),
            )
        )

    first, second = (preprocess(raw, threads=threads) for raw in raws)
    result = dicolo(
        first, second, procedure="paper", include=module_of.index, seed=seed, threads=threads
    )
    genes, neighbors = result.distances.index, OperatorSettings().gene_neighbors
    others = genes.difference(module_of.index)
    ordered = module_of.index.append(others[np.random.default_rng(seed).permutation(len(others))])
    shown, distances = (
        ordered[: len(module_of) + _OTHER_GENES],
        [own.distances.to_numpy() for own in (result, result.reverse)],
    )
    spectra = [gene_operator(matrix, neighbors) for matrix in distances]
    operators, values, loadings = [], [], []
    for k, name in enumerate(_SIDES):
        kernel = pd.DataFrame(
            normalized_kernel(distances[k], neighbors), genes, genes.rename("other_gene")
        )
        operators.append(
            kernel.loc[shown, shown]
            .rename_axis(index="gene", columns="other_gene")
            .stack()
            .rename("value")
            .reset_index()
            .assign(row=name)
        )
        spectrum = differential_spectrum(spectra[k], spectra[1 - k])
        values.append(pd.DataFrame({"row": name, "value": spectrum.values}))
        leading = pd.DataFrame(spectrum.vectors[:, :2], genes, ["loading_1", "loading_2"]).loc[
            ordered
        ]
        loadings.append(
            leading.assign(label=module_of, row=name)
            .fillna({"label": "none"})
            .rename_axis("gene")
            .reset_index()
        )
    return joined(
        {
            "A": pd.concat(places),
            "B": pd.concat(operators),
            "eigenvalues": pd.concat(values),
            "loadings": pd.concat(loadings),
        }
    )


@plot
def draw(table: pd.DataFrame) -> Figure:
    parts = parts_of(table)
    labels = (
        parts["loadings"].loc[parts["loadings"]["row"] == _SIDES[0], "label"].reset_index(drop=True)
    )
    runs = (
        labels.index.to_series()
        .groupby(labels, sort=False)
        .agg(["min", "max"])
        .drop("none", errors="ignore")
    )

    def operators(strip: SubFigure) -> None:
        for axes, (name, rows) in zip(
            strip.subplots(1, 2), parts["B"].groupby("row", sort=False), strict=True
        ):
            matrix = rows["value"].to_numpy(copy=True).reshape(rows["gene"].nunique(), -1)
            np.fill_diagonal(matrix, np.nan)
            axes.imshow(
                matrix, INTENSITY, vmin=0, vmax=np.nanquantile(matrix, 0.99), interpolation="none"
            )
            axes.set_yticks(runs.mean(axis=1), runs.index, size=7.5)
            axes.set(
                xticks=[], title=name, xlabel=f"the modules' genes, then {_OTHER_GENES} others"
            )

    def spectra(strip: SubFigure) -> None:
        for (left, *right), name in zip(
            strip.subplots(2, 3, width_ratios=(1, 2, 2)), _SIDES, strict=True
        ):
            values, genes = (
                parts[key][parts[key]["row"] == name] for key in ("eigenvalues", "loadings")
            )
            number = np.arange(1, len(values) + 1)
            left.scatter(
                number,
                values["value"],
                12,
                np.where(number <= knee_index(values["value"].to_numpy()), ACCENT, MUTED),
            )
            left.set(ylabel=f"eigenvalue, {name}", xlabel="component")
            for k, axes in enumerate(right, start=1):
                axes.scatter(range(len(genes)), genes[f"loading_{k}"], 3, INK, linewidths=0)
                for color, (module, (start, stop)) in enumerate(runs.iterrows(), start=1):
                    axes.axvspan(
                        start - 0.5,
                        stop + 0.5,
                        color=module_color(color),
                        alpha=0.35,
                        lw=0,
                        label=module,
                    )
                axes.set(ylabel=f"loading on eigenvector {k}", xlabel="genes, by module")
        legend_beside(strip, axes)

    return stacked(
        [
            maps("A  The simulated neighbourhoods", parts["A"]),
            Part("B  Each condition's gene operator", 4, operators),
            Part("C  The two differential operators", 4, spectra),
        ]
    )
