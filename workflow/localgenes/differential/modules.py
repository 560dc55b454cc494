"""DiCoLo's modules: the selected genes, grouped by their distances in their own condition."""

import numpy as np
import pandas as pd

from localgenes.differential.components import MAD_TO_SD, Components
from localgenes.modules.treecut import cut_tree, members_of
from localgenes.settings import OperatorSettings

# For each flag: the genes, and the share of a module that they must make up.
_TECHNICAL = {
    "mitochondrial": (r"MT-.+|MTRNR2L\d+", 0.3),
    "ribosomal": (r"RP[LS]\d+[ALXY]?\d?|RPLP\d|RPSA", 0.3),
    "sex": ("XIST|TSIX|DDX3Y|EIF1AY|EIF2S3Y|KDM5D|NLGN4Y|PRKY|RPS4Y[12]|TXLNGY|USP9Y|UTY|ZFY", 0.2),
}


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
    """The mean, over the genes, of their first component's share of the kept eigenvalues."""
    kept = components.spectrum.loc[components.spectrum["kept"], "eigenvalue"]
    return float((kept / kept.sum())[components.genes.loc[genes, "component"].astype(int)].mean())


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


def technical_flags(genes: pd.Index) -> str:
    """Which kinds of genes that often differ for technical reasons make up much of a module."""
    names = genes.str.upper()
    return ", ".join(
        flag
        for flag, (pattern, share) in _TECHNICAL.items()
        if names.str.fullmatch(pattern).mean() >= share
    )
