"""The LMD paper's sweeps: how its ranking holds when the graph or the data are altered."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.benchmark.coarse import coarse_lmd
from localgenes.benchmark.datasets import LABEL, Prepared
from localgenes.benchmark.metrics import auroc, best, concordance, overlap, ranks_of
from localgenes.benchmark.outcome import attempt, method_named
from localgenes.benchmark.simulation import thinned
from localgenes.graph.build import cell_graph
from localgenes.graph.metacells import assign_metacells
from localgenes.modules.activity import module_activity
from localgenes.modules.compare import module_cell_types
from localgenes.modules.find import find_modules
from localgenes.numerics.matrices import gene_sums, with_values
from localgenes.preprocessing.normalize import counts_of, depth_of
from localgenes.preprocessing.pipeline import preprocess

Rows = Iterator[tuple[str, str, float]]  # group, measure, result
_TOP_GENES, _CONTAMINATED_GENES = (100, 500, 1000), 500


class Sweeps:
    """Each public method is a sweep, and takes one of its values."""

    def __init__(self, data: Prepared) -> None:
        self._data, self._adata = data, data.adata
        self._raw = AnnData(counts_of(data.adata), data.adata.obs[[LABEL]], data.adata.var[[]])
        self._markers = data.lmd()
        self._usual = self._ranks(self._markers)

    def _ranks(self, markers: pd.DataFrame) -> pd.Series:
        return ranks_of(-markers["score"], self._data.genes)

    def _random(self) -> np.random.Generator:
        return np.random.default_rng(self._data.seed)

    def _from_counts(self, raw: AnnData, **settings: Any) -> pd.Series:
        adata = preprocess(raw, min_genes=1, threads=self._data.threads, **settings)
        return self._ranks(self._data.lmd(adata))

    def _on_graph(self, adata: AnnData, **settings: Any) -> Rows:
        graph = cell_graph(adata, threads=self._data.threads, **settings)
        return self._judged(self._ranks(self._data.lmd(graph=graph)))

    def _aurocs(self, ranks: pd.Series, group: str) -> Rows:
        return (
            (group, f"AUROC, {name}", value) for name, value in self._data.aurocs(ranks).items()
        )

    def _judged(self, ranks: pd.Series) -> Rows:
        yield from self._aurocs(ranks, "LMD")
        for count in (count for count in _TOP_GENES if count < len(ranks)):
            yield (
                "LMD",
                f"Jaccard, top {count}",
                overlap(best(ranks, count), best(self._usual, count)),
            )

    def neighbors(self, count: int) -> Rows:
        return self._on_graph(self._adata, neighbors=count)

    def space(self, pcs: Any) -> Rows:
        if pcs == "tsne":
            from sklearn.manifold import TSNE

            points = TSNE(random_state=self._data.seed).fit_transform(self._data.points)
        else:
            points = preprocess(self._raw, pcs=pcs, threads=self._data.threads).obsm["X_pca"]
        return self._on_graph(AnnData(obs=self._raw.obs, obsm={"X_pca": points}))

    def graph(self, kind: str) -> Rows:
        return self._on_graph(self._adata, kind=kind)

    def cells(self, count: int) -> Rows:
        if count < self._raw.n_obs:
            yield from self._judged(
                self._from_counts(self._raw[self._random().permutation(self._raw.n_obs) < count])
            )

    def depth(self, share: float) -> Rows:
        return self._judged(self._from_counts(thinned(self._raw, share, self._data.seed)))

    def values(self, kind: str) -> Rows:
        adata = self._adata.copy()
        if kind == "binary":
            adata.X = with_values(adata.X, np.ones_like(adata.X.data))
        return self._judged(self._ranks(self._data.lmd(adata)))

    def ambient(self, share: float) -> Rows:
        rng, genes, depth = self._random(), self._data.genes, depth_of(self._adata)
        touched = genes[rng.permutation(len(genes))[:_CONTAMINATED_GENES]]
        columns = self._raw.var_names.get_indexer(touched)
        rates = share * gene_sums(self._raw.X).values[columns] / depth.sum()
        added = (
            sparse.csr_matrix(rng.poisson(np.outer(depth, rates)))
            @ sparse.identity(self._raw.n_vars, format="csr")[columns]
        )
        ranks = self._from_counts(AnnData(self._raw.X + added, self._raw.obs, self._raw.var))
        yield from self._judged(ranks)
        yield (
            "LMD",
            "correlation, contaminated genes",
            concordance(ranks[touched], self._usual[touched]),
        )

    @cached_property
    def _genes_of_types(self) -> dict[str, pd.Index]:
        """For the two largest cell types that have modules of their own, those modules' genes."""
        seed, threads, labels = self._data.seed, self._data.threads, self._adata.obs[LABEL]
        modules = find_modules(self._adata, self._markers, seed=seed, threads=threads)
        table = module_cell_types(
            module_activity(self._adata, modules, seed=seed, threads=threads), labels
        )
        own = table[table["specific"]].groupby("label", observed=True)["module"].agg(list)
        largest = [label for label in labels.value_counts().index if label in own][:2]
        return {label: modules.index[modules["module"].isin(own[label])] for label in largest}

    def rare_type(self, share: float) -> Rows:
        chance = self._random().random(self._raw.n_obs)
        for label, genes in self._genes_of_types.items():
            ranks = self._from_counts(self._raw[(self._raw.obs[LABEL] != label) | (chance < share)])
            yield (
                label,
                "AUROC, its modules' genes",
                auroc(-ranks.to_numpy(), ranks.index.isin(genes)),
            )

    def type_bias(self, _: str) -> Rows:
        for name, gold in self._data.standards.items():
            for source, genes in (
                (name, gold),
                (f"LMD, as many as {name}", best(self._usual, len(gold))),
            ):
                share = pd.Series(np.diff(self._adata[:, genes].X.indptr) / len(genes))
                medians = share.groupby(self._adata.obs[LABEL].to_numpy()).median()
                yield from ((label, source, median) for label, median in medians.items())

    def coarse(self, count: int) -> Rows:
        data = self._data
        if count < len(data.points):
            metacell = assign_metacells(data.points, count, data.seed, data.threads)
            graph = cell_graph(data.adata, threads=data.threads)
            yield from self._judged(
                self._ranks(coarse_lmd(data.tested, graph, metacell, data.threads))
            )

    def resolution(self, resolution: float) -> Rows:
        for method in (method_named("marker_methods", name) for name in ("wilcoxon", "cosg")):
            yield from self._aurocs(
                ranks_of(method.rank(self._data, resolution), self._data.genes), method.LABEL
            )


def run_sweep(data: Prepared, name: str, values: list[Any]) -> pd.DataFrame:
    """A row per value, group and measure. A value at which the method fails has only its `status`."""
    sweep: Callable[[Any], Rows] = getattr(Sweeps(data), name)
    rows = []
    for value in values:
        outcome = attempt(partial(lambda value: list(sweep(value)), value))
        results = [(None, None, np.nan)] if outcome["result"] is None else outcome["result"]
        rows += [(name, value, *row, outcome["seconds"], outcome["status"]) for row in results]
    return pd.DataFrame(
        rows, columns=["sweep", "value", "group", "measure", "result", "seconds", "status"]
    )
