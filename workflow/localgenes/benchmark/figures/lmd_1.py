"""LMD's Figure 1B-D: the cell graph, and how a localized gene and a dispersed one diffuse on it."""

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure, SubFigure
from scipy import sparse

from localgenes.benchmark.figures._parts import (
    Part,
    cell_map,
    joined,
    maps,
    parts_of,
    scaled,
    stacked,
)
from localgenes.benchmark.figures._sources import Sources
from localgenes.graph.build import cell_graph
from localgenes.markers.eligible import COMMON
from localgenes.markers.score import lmd_with_profiles
from localgenes.markers.sinkhorn import doubly_stochastic
from localgenes.plotting.style import (
    ACCENT,
    INK,
    MUTED,
    SECOND,
    frame,
    plot,
)

_TIMES = (0, 4, 64, 1024)


def table(sources: Sources) -> pd.DataFrame:
    study = sources.first
    graph = cell_graph(study.adata, threads=study.threads)
    genes, profiles = lmd_with_profiles(
        study.adata, graph=graph, permutations=0, max_share=COMMON, threads=study.threads
    )
    last = genes["n_cells"].iloc[-(len(genes) // 10 + 1) :]
    chosen = [genes.index[0], (last - genes["n_cells"].iloc[0]).abs().idxmin()]
    operator, states = doubly_stochastic(graph), []
    for gene in chosen:
        state = study.expression(gene).astype(float)
        for time in range(_TIMES[-1] + 1):
            if time in _TIMES:
                row = f"{gene}, rank {genes.loc[gene, 'rank']:,}"
                states.append(cell_map(row, f"t = {time}", study.layout, scaled(state)))
            state = operator @ state
    ends = np.hstack([study.layout[cells] for cells in sparse.triu(graph, 1).nonzero()])
    curves = (
        profiles.loc[chosen].rename_axis(columns="time").stack().rename("divergence").reset_index()
    )
    return joined(
        {
            "B": pd.DataFrame(ends, columns=["x", "y", "x_end", "y_end"]),
            "C": pd.concat(states),
            "D": curves,
        }
    )


@plot
def draw(table: pd.DataFrame) -> Figure:
    parts = parts_of(table)

    def graph_and_curves(strip: SubFigure) -> None:
        graph, curves = strip.subplots(1, 2, width_ratios=(2, 3))
        ends = parts["B"][["x", "y", "x_end", "y_end"]].to_numpy().reshape(-1, 2, 2)
        graph.add_collection(
            LineCollection(list(ends), colors=MUTED, linewidths=0.3, rasterized=True)
        )
        graph.scatter(*ends.reshape(-1, 2).T, s=1, c=INK, linewidths=0, rasterized=True)
        frame(graph)
        for (gene, curve), color in zip(
            parts["D"].groupby("gene", sort=False), (ACCENT, SECOND), strict=False
        ):
            curves.plot(
                np.log2(curve["time"]), curve["divergence"], "o-", color=color, ms=3, label=gene
            )
        curves.set_xticks(np.log2(parts["D"]["time"].unique()))
        curves.set(xlabel="log2 of diffusion time", ylabel="normalized KL divergence")
        curves.legend()

    return stacked(
        [
            Part(
                "B, D  The cell graph, and two genes' divergence from their start",
                3.4,
                graph_and_curves,
            ),
            maps("C  The two genes as they diffuse", parts["C"], "density / its 99th percentile"),
        ]
    )
