"""DiCoLo's modules: the selected genes, grouped by their distances in their own condition."""

import numpy as np
import pandas as pd

from localgenes.differential.paper.components import MAD_TO_SD, Components
from localgenes.modules.treecut import cut_tree, members_of
from localgenes.settings import OperatorSettings


def group_selected(distances: np.ndarray, settings: OperatorSettings) -> list[np.ndarray]:
    """Cut the genes' tree, and drop genes that are far from the rest of their module."""
    modules = []
    for members in members_of(
        cut_tree(distances, min_size=settings.min_size, deep_split=settings.deep_split)
    ):
        means = distances[np.ix_(members, members)].mean(axis=1)
        deviation = means - np.median(means)
        kept = members[deviation <= 3 * MAD_TO_SD * np.median(np.abs(deviation))]
        if len(kept) >= settings.min_size:
            modules.append(kept)
    return modules


def importance(components: Components, genes: pd.Index) -> float:
    """The mean, over the genes, of their first component's share of the kept eigenvalues, or 0."""
    kept = components.spectrum.loc[components.spectrum["kept"], "eigenvalue"]
    first = components.genes["component"].reindex(genes)
    return float((kept / kept.sum()).reindex(first.fillna(0).astype(int), fill_value=0).mean())


def selected_modules(
    components: Components, distances: pd.DataFrame, settings: OperatorSettings
) -> list[pd.Index]:
    """Each module's genes, the most central first."""
    selected = distances.index[components.genes.loc[distances.index, "selected"]]
    among = distances.loc[selected, selected].to_numpy()
    return [
        selected[members[np.argsort(among[np.ix_(members, members)].sum(axis=1), kind="stable")]]
        for members in group_selected(among, settings)
    ]
