"""A data set as the LMD paper prepares it, with its gold standards."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from localgenes.benchmark.databases import database_markers
from localgenes.benchmark.metrics import auroc, fold_change_markers
from localgenes.errors import InputError
from localgenes.graph.build import cell_graph, embedding_of
from localgenes.io.read import read
from localgenes.io.rule_files import read_h5ad
from localgenes.markers.eligible import COMMON, scored_genes
from localgenes.markers.score import score_any_values
from localgenes.numerics.matrices import as_expression, gene_sums
from localgenes.preprocessing.cells import cells_of_sample, labels_of
from localgenes.preprocessing.pipeline import preprocess
from localgenes.project.benchmark import Dataset
from localgenes.settings import LmdSettings

LABEL = "localgenes_label"
_GOLD = "localgenes_gold_"
_LARGEST_DROPPED_TYPE, _PCS = 10, 20


def read_dataset(dataset: Dataset, subset: dict[str, Any] | None) -> AnnData:
    """The counts of its subset of cells."""
    return cells_of_sample(read(**dataset.source()), None, subset)


def prepare(
    raw: AnnData,
    dataset: Dataset,
    databases: dict[str, str],
    threads: int | None = None,
    settings: dict[str, Any] | None = None,
) -> AnnData:
    """Preprocessed cells of the types that have more than 10, marked with the genes to rank."""
    if dataset.labels:
        labels = labels_of(raw.obs, dataset.labels)
        common = (labels.map(labels.value_counts()) > _LARGEST_DROPPED_TYPE).to_numpy()
        if labels[common].nunique() < 2:
            raise InputError(
                f"column '{dataset.labels}' has fewer than two cell types of more than 10 cells. "
                "Choose another as `labels`."
            )
        raw = raw[common].copy()
        raw.obs[LABEL] = pd.Categorical(labels[common])
    raw = raw[:, gene_sums(as_expression(raw.X)).detected >= dataset.min_gene_cells].copy()
    adata = preprocess(raw, threads=threads, **settings or {})
    adata.obsm["X_pca"] = embedding_of(adata, dataset.embedding)[:, :_PCS]
    adata.uns["include_bounds"] = dataset.include_bounds
    tested = Prepared(adata).tested
    standards = {
        name: database_markers(path, dataset.species or "", dataset.tissues, tested.var_names)
        for name, path in databases.items()
    }
    if dataset.labels:
        standards["fold_change"] = fold_change_markers(
            tested, tested.obs[LABEL], min(100, tested.n_vars // 2)
        )
    for name, genes in standards.items():
        adata.var[_GOLD + name] = adata.var_names.isin(genes)
    return adata


@dataclass
class Prepared:
    """What a method that ranks markers is given."""

    adata: AnnData
    seed: int = 0
    threads: int | None = None
    configured: dict[str, dict[str, Any]] = field(default_factory=dict)  # a trial's graph and lmd

    @classmethod
    def load(cls, path: str, seed: int, threads: int | None) -> Self:
        """Read what `prepare` returned."""
        return cls(read_h5ad(path, "X", "layers", "obsm", "uns"), seed, threads)

    @cached_property
    def tested(self) -> AnnData:
        """The genes that pass the paper's filter. `obs` still has the depth over all genes."""
        detected = gene_sums(self.adata.X).detected
        settings = LmdSettings(
            max_share=COMMON, include_bounds=bool(self.adata.uns["include_bounds"])
        )
        return self.adata[:, scored_genes(detected, self.adata.n_obs, settings)].copy()

    @property
    def genes(self) -> pd.Index:
        """The genes to rank."""
        return self.tested.var_names

    @property
    def points(self) -> np.ndarray:
        """The cells' principal components."""
        return self.adata.obsm["X_pca"]

    @cached_property
    def standards(self) -> dict[str, pd.Index]:
        """Each gold standard's genes."""
        var = self.adata.var
        return {
            name.removeprefix(_GOLD): var.index[var[name]] for name in var if name.startswith(_GOLD)
        }

    def aurocs(self, ranks: pd.Series) -> dict[str, float]:
        """A ranking's AUROC on each gold standard."""
        return {
            name: auroc(-ranks.to_numpy(), ranks.index.isin(genes))
            for name, genes in self.standards.items()
        }

    def lmd(self, adata: AnnData | None = None, **settings: Any) -> pd.DataFrame:
        """The paper's score, of these cells or of an altered copy."""
        settings = {
            "permutations": 0,
            "max_share": COMMON,
            "include_bounds": bool(self.adata.uns["include_bounds"]),
        } | settings
        adata = self.adata if adata is None else adata
        # All methods rank the genes of the paper's filter, so only the null follows the config.
        if settings["permutations"]:
            own = self.configured.get("lmd", {})
            settings |= {key: own[key] for key in own.keys() & {"permutations", "cross_fit"}}
        if self.configured.get("graph"):
            settings["graph"] = cell_graph(adata, threads=self.threads, **self.configured["graph"])
        return score_any_values(adata, seed=self.seed, threads=self.threads, **settings).genes
