"""MarcoPolo (Kim et al. 2022), written from the method, with EM in place of gradient descent."""

import numpy as np
import pandas as pd
from scipy import sparse, special

from localgenes.benchmark.datasets import Prepared
from localgenes.numerics.matrices import cell_totals, sparsified
from localgenes.numerics.threads import in_threads, spans
from localgenes.preprocessing.normalize import counts_of, log_normalize
from localgenes.preprocessing.pca import principal_components

LABEL = "MarcoPolo (our implementation)"
_MOST_STEPS, _TOLERANCE = 100, 1e-4


def _size_factors(counts: sparse.csr_matrix) -> np.ndarray:
    dominant = counts.indices[
        counts.data > 0.2 * cell_totals(counts).repeat(np.diff(counts.indptr))
    ]
    totals = np.maximum(cell_totals(counts[:, ~np.isin(np.arange(counts.shape[1]), dominant)]), 1)
    return (totals / totals.mean()).astype(np.float32)


def fit_mixtures(counts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For genes by cells: which cells are likelier under the higher of two Poissons, and Q1 / Q2."""
    total = counts.sum(axis=1)
    single = total / sizes.sum()
    low, high = single / 2, total / ((counts > 0) @ sizes) * 2

    def log_odds(genes: np.ndarray) -> np.ndarray:
        return counts[genes] * np.log(high / low)[genes, None] - np.outer(
            (high - low)[genes], sizes
        )

    moving = everything = np.arange(len(counts))
    for _ in range(_MOST_STEPS):
        share = 0.5 + 0.5 * np.tanh(log_odds(moving) / 2)
        held, exposure, before = (
            np.einsum("ij,ij->i", share, counts[moving]),
            share @ sizes,
            high[moving],
        )
        high[moving] = np.maximum(held, 1e-6) / np.maximum(exposure, 1e-6)
        low[moving] = np.maximum(total[moving] - held, 1e-6) / np.maximum(
            sizes.sum() - exposure, 1e-6
        )
        if not len(moving := moving[np.abs(high[moving] / before - 1) > _TOLERANCE]):
            break
    constant = special.gammaln(counts + 1).sum(axis=1) - counts @ np.log(sizes)
    one, lower = (constant + rate * sizes.sum() - total * np.log(rate) for rate in (single, low))
    odds = log_odds(everything)
    return odds > 0, one / (lower - np.logaddexp(0, odds).sum(axis=1))


def rank(data: Prepared) -> pd.DataFrame:
    counts, (cells, genes) = counts_of(data.tested), data.tested.shape
    by_gene, sizes = counts.T.tocsr(), _size_factors(counts)

    def fit(rows: slice) -> tuple[sparse.csr_matrix, np.ndarray]:
        on, ratio = fit_mixtures(by_gene[rows].toarray(), sizes)
        return sparsified(on), ratio

    parts, ratios = zip(*in_threads(fit, spans(genes, 64), data.threads), strict=True)
    on = sparse.vstack(parts, "csr")
    size, total, held = (
        np.diff(on.indptr),
        cell_totals(by_gene),
        cell_totals(on.multiply(by_gene).tocsr()),
    )
    mean_on, mean_off = held / np.maximum(size, 1), (total - held) / np.maximum(cells - size, 1)
    fold = np.log10(np.maximum(mean_on, 1e-9) / np.maximum(mean_off, 1e-9))
    eligible = np.flatnonzero((fold > 0.6) & (size > 10) & (size < 0.7 * cells))

    def voters(rows: slice) -> np.ndarray:
        shared = on @ on[eligible[rows]].T.toarray()
        return (shared > 0.7 * np.minimum(size[:, None], size[eligible[rows]])).sum(axis=0)

    votes = pd.Series(
        np.concatenate(list(in_threads(voters, spans(len(eligible), 256), data.threads)))
    )
    points = principal_components(log_normalize(counts), 2, threads=data.threads).coordinates
    first, second = (on[eligible] @ points**power / size[eligible, None] for power in (1, 2))
    criteria = pd.DataFrame(
        {
            "voting": -votes.where(votes > 1),
            "proximity": np.sqrt(np.maximum(second - first**2, 0)).mean(axis=1),
            "likelihood": -np.concatenate(ratios)[eligible],
            "shift": -(mean_on - total / cells)[eligible],
        }
    ).rank(method="min")
    criteria["bimodality"] = criteria[["likelihood", "shift"]].min(axis=1).rank(method="min")
    best = criteria[["voting", "proximity", "bimodality"]].min(axis=1).to_numpy()
    keys = pd.DataFrame({"rank": -float(genes), "fold": fold}, data.genes)
    keys.iloc[eligible, 0] = -best
    return keys
