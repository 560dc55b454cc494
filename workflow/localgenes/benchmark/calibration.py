"""Trials on real cells whose right answer is known: do the p-values hold, and is a module found?"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.benchmark.datasets import Prepared, prepare
from localgenes.benchmark.marker_methods import excess, morans_i
from localgenes.benchmark.marker_methods import lmd as score
from localgenes.benchmark.metrics import ranks_of
from localgenes.benchmark.program_trials import halved_type, program_agreement, relabelings
from localgenes.benchmark.simulation import a_third, plant_module, random_halves, thinned
from localgenes.benchmark.trial import Rows, Run
from localgenes.differential.result import DicoloResult
from localgenes.markers.score import lmd
from localgenes.numerics.matrices import as_expression, cell_totals, gene_sums
from localgenes.numerics.multiple_testing import SIGNIFICANT
from localgenes.preprocessing.cells import pool
from localgenes.preprocessing.pipeline import preprocess
from localgenes.project.benchmark import Dataset

_DECOYS = 500


def decoys(run: Run) -> Rows:
    """Add genes that follow only depth, before preprocessing, and count their false calls."""
    raw, seed, threads = run.raw, run.seed, run.threads
    rng, counts = np.random.default_rng(seed), as_expression(raw.X)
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
    adata = preprocess(
        AnnData(sparse.hstack([counts, *blocks.values()], "csr"), raw.obs, var), threads=threads
    )
    p_values = lmd(adata, seed=seed, threads=threads)["p_value"]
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
    data = Prepared(prepare(run.raw, dataset, run.databases, run.threads), run.seed, run.threads)
    return [
        {"arm": arm, "measure": f"auroc_{name}", "value": value}
        for arm, method in {"excess": excess, "score": score, "morans_i": morans_i}.items()
        for name, value in data.aurocs(ranks_of(method.rank(data), data.genes)).items()
    ]


def _no_difference(alter: Callable[[AnnData, int], AnnData]) -> Callable[[Run], Rows]:
    def trial(run: Run) -> Rows:
        first, second = random_halves(run.raw, run.seed)
        result = run.contrast(first, alter(second, run.seed))
        modules = pd.concat([result.modules["significant"], result.reverse.modules["significant"]])
        return [
            {"arm": "default", "measure": "any_significant", "value": float(modules.any())},
            {"arm": "default", "measure": "modules_tested", "value": len(modules)},
        ]

    return trial


def planted_modules(result: DicoloResult, planted: pd.Index) -> pd.DataFrame:
    """The rows of the modules that hold at least half of the planted genes, and are at least half planted."""
    held = (
        result.genes["module"]
        .reindex(planted)
        .value_counts()
        .reindex(result.modules.index, fill_value=0)
    )
    return result.modules[
        (2 * held >= len(planted)).astype(bool)
        & (2 * held >= result.modules["n_genes"]).astype(bool)
    ]


def blind(run: Run) -> Rows:
    """The paper's default simulation: our defaults told nothing, and its procedure told and not."""
    first, second = random_halves(run.raw, run.seed)
    planted = plant_module(first, second, seed=run.seed)
    paper: dict[str, Any] = {"procedure": "paper"}
    arms: dict[str, dict[str, Any]] = {
        "default, blind": {},
        "paper, told": paper | {"include": planted.genes},
        "paper, blind": paper,
    }
    rows = []
    for arm, options in arms.items():
        started = time.process_time()
        result = run.contrast(planted.raw, second, **options)
        values = {"cpu_seconds": time.process_time() - started}
        values["leads_rank"] = float(
            result.genes.index[: len(planted.genes)].isin(planted.genes).mean() > 0.5
        )
        if "significant" in result.modules:
            values["significant_module"] = float(
                planted_modules(result, planted.genes)["significant"].any()
            )
        rows += [
            {"arm": arm, "measure": measure, "value": value} for measure, value in values.items()
        ]
    return rows


def replicates(run: Run) -> Rows:
    """Four random samples against four, with a module in one of them or in all four."""
    first, second = random_halves(run.raw, run.seed)
    planted = plant_module(first, second, seed=run.seed)

    def pooled(name: str, sources: list[AnnData]) -> AnnData:
        return pool({f"{name}{k}": source[k::4] for k, source in enumerate(sources)})

    rows = []
    for arm, carriers in (("planted in one of four", 1), ("planted in all four", 4)):
        own = pooled("a", [planted.raw] * carriers + [first] * (4 - carriers))
        result = run.contrast(own, pooled("b", [second] * 4))
        verdicts = result.modules if carriers == 1 else planted_modules(result, planted.genes)
        called = verdicts["significant"] & (verdicts["replication"] == "replicated")
        rows.append({"arm": arm, "measure": "called_replicated", "value": float(called.any())})
    return rows


TRIALS: dict[str, Callable[[Run], Rows]] = {
    "decoys": decoys,
    "markers": marker_aurocs,
    "halves": _no_difference(lambda raw, _: raw),
    "half_depth": _no_difference(lambda raw, seed: thinned(raw, 0.5, seed)),
    "third_of_cells": _no_difference(a_third),
    "blind": blind,
    "replicates": replicates,
    "relabelings": relabelings,
    "halved_type": halved_type,
    "program_agreement": program_agreement,
}
