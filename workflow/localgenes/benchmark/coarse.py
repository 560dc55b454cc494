"""The LMD paper's coarse-graining. localgenes scores large samples exactly, and only measures it."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.graph.metacells import membership
from localgenes.markers.score import score_any_values

_FEWEST_METACELLS = 5


def coarse_lmd(
    adata: AnnData, graph: sparse.csr_matrix, metacell: np.ndarray, threads: int | None = None
) -> pd.DataFrame:
    """LMD with expression summed over each metacell, and affinities averaged over pairs of members."""
    members = membership(metacell)
    means = sparse.diags(1 / np.diff(members.indptr)) @ members
    summed = AnnData(members @ adata.X, var=adata.var[[]])
    limits = {"min_cells": _FEWEST_METACELLS, "max_share": 1, "include_bounds": True}
    return score_any_values(
        summed, graph=means @ graph @ means.T, permutations=0, seed=0, threads=threads, **limits
    ).genes
