"""Figures of LMD's scores."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from localgenes.markers.eligible import trusted
from localgenes.plotting.style import ACCENT, INK, MUTED, panels, plot, shortened

_NAMED_GENES = 10


@plot
def knee(markers: pd.DataFrame) -> Figure:
    """Draw the sorted scores from `lmd`, with the genes that the knee selects."""
    figure, (axes,) = panels(1, 1, (4.6, 3.1))
    markers = markers.sort_values("rank")
    chosen = markers[markers["selected"]]
    axes.plot(markers["rank"], markers["score"], color=MUTED, lw=2)
    axes.plot(chosen["rank"], chosen["score"], color=ACCENT, lw=2.4)
    corner = chosen["rank"].iloc[-1], chosen["score"].iloc[-1]
    axes.plot(*corner, "o", color=INK, ms=4)
    axes.annotate(f"{len(chosen):,} genes selected", corner, (8, -12), textcoords="offset points")
    names = "\n".join(
        shortened(gene, 20) for gene in markers.index[trusted(markers)][:_NAMED_GENES]
    )
    axes.text(0.98, 0.03, f"Most localized:\n{names}", transform=axes.transAxes, ha="right", size=8)
    axes.set(xlabel="rank", ylabel="LMD score (lower is more localized)")
    return figure


def example_profiles(profiles: pd.DataFrame) -> pd.DataFrame:
    """The profiles of the five best genes, and of genes spread over the rest of the ranking."""
    last = len(profiles) - 1
    positions = np.append(np.arange(5), np.linspace(0, last, 5)[1:]).astype(int)
    positions = np.unique(positions.clip(max=last))
    return profiles.iloc[positions].assign(rank=positions + 1)


@plot
def profiles(profiles: pd.DataFrame) -> Figure:
    """Draw how far genes have spread at each time, from `lmd_with_profiles`."""
    figure, (axes,) = panels(1, 1, (5.6, 3.1))
    examples = profiles if "rank" in profiles else example_profiles(profiles)
    curves = examples.drop(columns="rank")
    steps = np.log2(curves.columns.astype(float))
    warm = ["#7c2d12", ACCENT, "#ea7a23", "#e0a526", "#b5485d"]
    cool = ["#174e75", "#3f8fc4", "#8cb9d8", MUTED]
    for (gene, curve), rank, color in zip(
        curves.iterrows(), examples["rank"], warm + cool, strict=False
    ):
        axes.plot(steps, curve, color=color, label=f"{rank:,}. {shortened(gene, 20)}")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", title="rank, gene")
    axes.set_xticks(steps[:: 1 + len(steps) // 12])
    axes.set(xlabel="log2 of diffusion time", ylabel="divergence from the start (1 = fully spread)")
    return figure
