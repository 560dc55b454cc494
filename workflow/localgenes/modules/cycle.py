"""The cell cycle, as the LMD paper looks at it."""

import numpy as np
import pandas as pd
from anndata import AnnData

from localgenes.graph.layout import neighbor_layout
from localgenes.preprocessing.normalize import expression_of
from localgenes.preprocessing.pca import principal_components
from localgenes.preprocessing.scores import cycle_genes, cycle_phases

_COMPONENTS = 10


def cell_cycle(adata: AnnData, *, seed: int = 0, threads: int | None = None) -> pd.DataFrame:
    """Score the cell cycle in preprocessed human or mouse data.

    Returns
    -------
    By cell: `S_score`, `G2M_score`, `phase`, and a layout (`cycle 1`, `cycle 2`) that is
    computed from the cycle's genes alone.
    """
    expression = expression_of(adata)
    table = cycle_phases(expression, adata.var_names, seed).set_index(
        adata.obs_names.rename("cell")
    )
    genes = np.concatenate(list(cycle_genes(adata.var_names).values()))
    points = principal_components(expression[:, genes], _COMPONENTS, threads=threads).coordinates
    table[["cycle 1", "cycle 2"]] = neighbor_layout(points, seed, threads)
    return table
