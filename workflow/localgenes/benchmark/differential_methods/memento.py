"""memento (Kim et al. 2024), by its authors' package.

Blind, it has the variable genes, because all pairs of all genes would take days.
"""

import itertools

import memento
import numpy as np
import pandas as pd
from anndata import AnnData

from localgenes.benchmark.differential import Pair, Ranker
from localgenes.numerics.matrices import gene_sums
from localgenes.preprocessing.normalize import counts_of

LABEL = "memento"
_LEAST_MEAN = 0.07  # memento's own filter


def rank(pair: Pair, told: pd.Index) -> Ranker:
    adata, told = pair.pooled(pcs=2), pair.variable.union(told)
    raw = AnnData(
        counts_of(adata),
        pd.DataFrame({"first": (adata.obs["condition"] == "first").astype(int)}),
        adata.var[[]],
    )
    means = [
        gene_sums(counts_of(own[:, told])).values / own.n_obs for own in (pair.first, pair.second)
    ]
    pairs = list(itertools.combinations(told[np.min(means, axis=0) > _LEAST_MEAN], 2))
    np.random.seed(pair.seed)  # noqa: NPY002  (memento draws from the global generator)
    tests = memento.binary_test_2d(
        raw, pairs, capture_rate=0.25, treatment_col="first", num_cpus=1, num_boot=1000
    )
    tests = tests[tests["corr_coef"] > 0]

    def ranker(given: pd.Index | None) -> pd.Series:
        genes = pair.variable if given is None else given
        among = tests[tests["gene_1"].isin(genes) & tests["gene_2"].isin(genes)]
        return -among.melt("corr_pval", ["gene_1", "gene_2"]).groupby("value")["corr_pval"].min()

    return ranker
