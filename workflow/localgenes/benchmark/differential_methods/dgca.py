"""DGCA (McKenzie et al. 2016), written from the method: each gene's best gain in correlation.

Its permutations turn z into q without changing their order, so they are not run."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import stats

from localgenes.benchmark.differential import Pair, Ranker
from localgenes.numerics.threads import in_threads, spans

LABEL = "DGCA (our implementation)"
_CAP = 0.99


def _unit_columns(adata: AnnData, genes: pd.Index) -> np.ndarray:
    values = adata[:, genes].X.toarray()
    values -= values.mean(axis=0)
    return values / np.maximum(np.linalg.norm(values, axis=0), 1e-9)


def rank(pair: Pair, _: pd.Index) -> Ranker:
    cells = pair.first.n_obs, pair.second.n_obs
    t = stats.t.isf(0.025, cells[0] - 2)
    least, error = (
        t / np.sqrt(cells[0] - 2 + t**2),
        np.sqrt(1 / (cells[0] - 3) + 1 / (cells[1] - 3)),
    )

    def ranker(given: pd.Index | None) -> pd.Series:
        genes = pair.detected if given is None else given
        sides = [_unit_columns(adata, genes) for adata in (pair.first, pair.second)]

        def best(rows: slice) -> np.ndarray:
            own, other = (np.clip(side[:, rows].T @ side, -_CAP, _CAP) for side in sides)
            np.fill_diagonal(own[:, rows], 0)
            return ((np.arctanh(own) - np.arctanh(other)) * (own > least)).max(axis=1) / error

        z = pd.Series(
            np.concatenate(list(in_threads(best, spans(len(genes), 256), pair.threads))), genes
        )
        return z[z > 0]

    return ranker
