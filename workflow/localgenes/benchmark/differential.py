"""The DiCoLo paper's benchmark: one simulated case, and a method's score on it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from localgenes.benchmark.metrics import normalized_auprc, ranks_of
from localgenes.benchmark.simulation import plant_module, random_halves
from localgenes.differential.condition import Condition
from localgenes.differential.selection import select_genes, shared_detected
from localgenes.differential.stages import dicolo
from localgenes.preprocessing.cells import SAMPLE_COLUMN
from localgenes.preprocessing.normalize import counts_of
from localgenes.preprocessing.pipeline import preprocess
from localgenes.preprocessing.pooling import pool, united_genes
from localgenes.settings import GeneSelectionSettings

# Ranks the genes given, or with None those of the method's own choice.
Ranker = Callable[[pd.Index | None], pd.Series | pd.DataFrame]


def conditions_of(datasets: list[AnnData], cells: int | None, seed: int) -> list[AnnData]:
    """A scenario's two conditions: equally many cells, on the genes that both have."""
    both = random_halves(datasets[0], seed) if len(datasets) == 1 else datasets
    united_genes({str(k + 1): raw.var_names for k, raw in enumerate(both)})  # refuses unlike names
    genes = both[0].var_names.intersection(both[1].var_names)
    count = min(cells or np.inf, *(raw.n_obs for raw in both))
    return [
        raw[np.random.default_rng(seed).permutation(raw.n_obs) < count][:, genes].copy()
        for raw in both
    ]


@dataclass
class Pair:
    """Two preprocessed conditions on the same genes. The module is in the first."""

    first: AnnData
    second: AnnData
    seed: int = 0
    threads: int | None = None

    @cached_property
    def _conditions(self) -> list[Condition]:
        return [Condition(adata) for adata in (self.first, self.second)]

    @cached_property
    def detected(self) -> pd.Index:
        """The genes that both conditions detect."""
        return shared_detected(self._conditions)

    @cached_property
    def variable(self) -> pd.Index:
        """The genes that the paper selects."""
        return select_genes(self._conditions, GeneSelectionSettings()).index

    def pooled(self, pcs: int) -> AnnData:
        """Both, preprocessed together, with `condition` and two random `replicate`s of each."""
        sides = {"first": self.first, "second": self.second}
        raw = pool(
            {name: AnnData(counts_of(own), own.obs[[]], own.var[[]]) for name, own in sides.items()}
        )
        adata = preprocess(raw[:, self.detected], pcs=pcs, threads=self.threads)
        half = np.random.default_rng(self.seed).permutation(adata.n_obs) % 2
        adata.obs["condition"] = adata.obs[SAMPLE_COLUMN]
        adata.obs["replicate"] = 2 * (adata.obs["condition"] == "second") + half
        return adata


def dicolo_ranker(pair: Pair, told: pd.Index, procedure: Any, column: str) -> Ranker:
    """`dicolo`'s ranking, by the magnitude of a `column` of its genes."""

    def ranker(genes: pd.Index | None) -> pd.Series:
        values = dicolo(
            pair.first,
            pair.second,
            include=() if genes is None else told,
            seed=pair.seed,
            threads=pair.threads,
            procedure=procedure,
        ).genes[column]
        return values[values != 0].abs()

    return ranker


def simulate(
    conditions: list[AnnData], repeat: int, seed: int, threads: int | None, **case: Any
) -> tuple[Pair, pd.Index]:
    """One repeat's conditions and planted genes. The conditions take turns to receive them."""
    first, second = conditions[:: -1 if repeat % 2 else 1]
    planted = plant_module(first, second, seed=seed + repeat, **case)
    first, second = (preprocess(raw, threads=threads) for raw in (planted.raw, second))
    return Pair(first, second, seed + repeat, threads), planted.genes


def auprcs(
    method: Callable[[Pair, pd.Index], Ranker], pair: Pair, planted: pd.Index
) -> dict[str, float]:
    """Told, a method ranks the paper's genes and the planted ones. Blind, it is judged on all genes."""
    told = pair.variable.union(planted)
    ranker = method(pair, planted)
    arms = {"told": ranks_of(ranker(told), told), "blind": ranks_of(ranker(None), pair.detected)}
    return {
        arm: normalized_auprc(-ranks.to_numpy(), ranks.index.isin(planted))
        for arm, ranks in arms.items()
    }
