"""LEMUR (Ahlmann-Eltze and Huber 2025) by pylemur, with the neighbourhood test written from the method."""

import numpy as np
import pandas as pd
import pylemur
from anndata import AnnData
from scipy import linalg
from scipy.stats import zscore

from localgenes.benchmark.differential import Pair, Ranker
from localgenes.benchmark.pseudobulk import design_of, quasi_likelihood_test
from localgenes.numerics.matrices import cell_totals
from localgenes.numerics.multiple_testing import benjamini_hochberg

LABEL = "LEMUR (pylemur, our test)"
_DIMENSIONS, _HELD_OUT, _DIRECTIONS, _FEWEST_CELLS = 30, 0.2, 50, 50


def neighborhoods(
    effects: np.ndarray, training: np.ndarray, testing: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Test cells by genes: the half-space in which the training cells' predicted effect is surest."""
    ends = np.array([rng.choice(len(training), 2, replace=False) for _ in range(_DIRECTIONS)])
    directions = (training[ends[:, 0]] - training[ends[:, 1]]).T
    along, along_testing = training @ directions, testing @ directions
    chosen = np.abs(zscore(along).T @ (effects - effects.mean(axis=0))).argmax(axis=0)
    inside = np.zeros((len(testing), effects.shape[1]), bool)
    count = np.arange(1, len(training) + 1)[:, None]
    least = min(_FEWEST_CELLS, len(training)) - 1
    for direction in np.unique(chosen):
        genes, surest = np.flatnonzero(chosen == direction), -np.inf
        for sign in (1, -1):
            place = sign * along[:, direction]
            order = np.argsort(place, kind="stable")
            mean, square = (
                np.cumsum(effects[:, genes][order] ** power, axis=0) / count for power in (1, 2)
            )
            z = (np.abs(mean) * np.sqrt((count - 1) / np.maximum(square - mean**2, 1e-18)))[least:]
            better, surest = z.max(axis=0) > surest, np.maximum(z.max(axis=0), surest)
            cut = place[order][least + z.argmax(axis=0)]
            inside[:, genes[better]] = sign * along_testing[:, [direction]] <= cut[better]
    return inside


def rank(pair: Pair, _: pd.Index) -> Ranker:
    adata, rng = pair.pooled(pcs=2), np.random.default_rng([pair.seed, 1])
    held = rng.permutation(adata.n_obs) < _HELD_OUT * adata.n_obs
    # pylemur's memory grows with the square of the genes. It gets the cells in a basis of their
    # own span, which does not change its fit.
    basis = linalg.qr(adata.X[~held].T.toarray().astype(np.float64), mode="economic")[0]
    training, testing = (
        AnnData(adata.X[cells] @ basis, adata.obs.loc[cells, ["condition"]])
        for cells in (~held, held)
    )
    np.random.seed(pair.seed)  # noqa: NPY002  (pylemur and Harmony draw from the global generator)
    model = pylemur.tl.LEMUR(training, design="~ condition", n_embedding=_DIMENSIONS)
    model.fit(verbose=False).align_with_harmony(verbose=False)
    first, second = (
        model.predict(new_condition=model.cond(condition=name)) for name in ("first", "second")
    )
    inside = neighborhoods(
        (first - second) @ basis.T, model.embedding, model.transform(testing), rng
    )
    counts, replicates = adata.layers["counts"][held], np.arange(4)
    members = (adata.obs["replicate"].to_numpy()[held] == replicates[:, None]).astype(float)
    sums = members @ (counts.toarray() * inside)
    totals = members * cell_totals(counts) @ inside

    def ranker(given: pd.Index | None) -> pd.DataFrame:
        testable = (totals > 0).all(axis=0) & sums.any(axis=0)
        if given is not None:
            testable &= adata.var_names.isin(given)
        p_values, change = quasi_likelihood_test(
            sums.T[testable], design_of(replicates), np.log(totals.T[testable])
        )
        keys = pd.DataFrame(
            {"q": -benjamini_hochberg(p_values), "change": change}, adata.var_names[testable]
        )
        return keys[change > 0]

    return ranker
