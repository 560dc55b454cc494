"""Trials on real cells whose right answer is known: do the p-values hold, and is a module found?"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.benchmark.ablation import ablation
from localgenes.benchmark.datasets import Prepared, prepare
from localgenes.benchmark.marker_methods import excess, morans_i
from localgenes.benchmark.marker_methods import lmd as score
from localgenes.benchmark.metrics import ranks_of
from localgenes.benchmark.null_trials import noise, random_donors, two_parts
from localgenes.benchmark.power_trials import blind, blind_500, near_pairs, replicates, seeds
from localgenes.benchmark.program_trials import halved_type, program_agreement, relabelings
from localgenes.benchmark.simulation import (
    a_third,
    partly_fractional,
    random_halves,
    ten_to_one,
    thinned,
)
from localgenes.benchmark.trial import Rows, Run
from localgenes.errors import InputError
from localgenes.numerics.matrices import as_expression, cell_totals, gene_sums
from localgenes.numerics.multiple_testing import SIGNIFICANT
from localgenes.project.benchmark import Dataset

_DECOYS = 500


def decoys(run: Run) -> Rows:
    """Add genes that follow only depth, before preprocessing, and count their false calls."""
    raw = run.raw
    rng, counts = np.random.default_rng(run.seed), as_expression(raw.X)
    depth, sums = cell_totals(counts), gene_sums(counts)
    rates = sums.values[(sums.detected > 10) & (sums.detected < raw.n_obs / 2)] / depth.sum()
    count = min(_DECOYS, raw.n_vars // 8)
    blocks = {
        name: sparse.csr_matrix(rng.poisson(np.outer(depth, rng.choice(rates, count)) * noise))
        for name, noise in (
            ("poisson", 1),
            ("overdispersed", rng.exponential(size=(raw.n_obs, count))),
        )
    }
    names = {name: [f"decoy {name} {k}" for k in range(count)] for name in blocks}
    var = pd.DataFrame(index=np.concatenate([raw.var_names, *names.values()]))
    values = sparse.hstack([counts, *blocks.values()], "csr")
    adata = AnnData(values, raw.obs, var, obsm=dict(raw.obsm), obsp=dict(raw.obsp))
    markers = run.markers(run.preprocessed(adata))
    if "p_value" not in markers:
        raise InputError(
            "`lmd.permutations` is 0, so there are no p-values to calibrate. Raise it."
        )
    p_values = markers["p_value"]
    return [
        {
            "arm": name,
            "measure": "share_with_p_below_0.05",
            "value": (p_values[p_values.index.isin(genes)] < SIGNIFICANT).mean(),
        }
        for name, genes in names.items()
    ]


def marker_aurocs(run: Run) -> Rows:
    """How well `excess`, LMD's score and Moran's I rank known markers and fold-change markers."""
    dataset = run.dataset or Dataset(path="")
    adata = prepare(run.raw, dataset, run.databases, run.threads, run.settings.get("preprocess"))
    data = Prepared(adata, run.seed, run.threads, run.settings)
    return [
        {"arm": arm, "measure": f"auroc_{name}", "value": value}
        for arm, method in {"excess": excess, "score": score, "morans_i": morans_i}.items()
        for name, value in data.aurocs(ranks_of(method.rank(data), data.genes)).items()
    ]


TRIALS: dict[str, Callable[[Run], Rows]] = {
    "decoys": decoys,
    "markers": marker_aurocs,
    "noise": noise,
    "halves": two_parts(random_halves),
    "half_depth": two_parts(random_halves, lambda raw, seed: thinned(raw, 0.5, seed)),
    "third_of_cells": two_parts(random_halves, a_third),
    "tenth_of_cells": two_parts(ten_to_one),
    "fractional": two_parts(random_halves, partly_fractional),
    "random_donors": random_donors,
    "blind": blind,
    "blind_500": blind_500,
    "replicates": replicates,
    "seeds": seeds,
    "near_pairs": near_pairs,
    "ablation": ablation,
    "relabelings": relabelings,
    "halved_type": halved_type,
    "program_agreement": program_agreement,
}
