"""One condition of a contrast: its preprocessed cells, their samples and their donors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.differential.counted import Counted
from localgenes.graph.build import embedding_of
from localgenes.graph.metacells import membership
from localgenes.numerics.matrices import as_sparse, gene_sums
from localgenes.preprocessing.cells import SAMPLE_COLUMN, known_donors, require_cells
from localgenes.preprocessing.normalize import expression_of, molecules_of
from localgenes.preprocessing.pooling import in_one_spelling
from localgenes.preprocessing.unlisted import Unlisted


@dataclass
class Condition:
    """Preprocessed cells, under the name that the tables give them."""

    adata: AnnData
    name: str = ""
    expression: sparse.csr_matrix = field(init=False, repr=False)

    def __post_init__(self) -> None:
        require_cells(np.ones(self.adata.n_obs, bool))
        self.expression = expression_of(self.adata)

    @cached_property
    def samples(self) -> np.ndarray:
        """Each cell's sample."""
        return np.broadcast_to(
            np.asarray(self.adata.obs.get(SAMPLE_COLUMN, self.name), str), self.adata.n_obs
        )

    @cached_property
    def units(self) -> np.ndarray:
        """Each cell's unit of replication: its donor, or else its sample."""
        donors = known_donors(self.adata)
        return np.where(donors != "", donors, np.char.add(f"{self.name}/", self.samples))

    @cached_property
    def listed(self) -> pd.Index:
        """The genes that enough of its samples' files list for their zeros to be believed."""
        unlisted = Unlisted.of(self.adata.var, self.adata.obs)
        return self.adata.var_names[~unlisted.in_doubt(self.expression)]

    @cached_property
    def detected(self) -> pd.Index:
        """Those of them that some cell expresses."""
        detected = self.adata.var_names[gene_sums(self.expression).detected > 0]
        return detected[detected.isin(self.listed)]

    def on_metacells(self, genes: pd.Index, metacell: np.ndarray) -> sparse.csr_matrix:
        """Genes by metacells: the summed expression."""
        values = self.expression[:, self.adata.var_names.get_indexer(genes)]
        return (membership(metacell) @ values).T.tocsr()


def spelled_alike(conditions: Sequence[Condition]) -> list[Condition]:
    """The conditions, with the gene names that R or a spreadsheet changed in one as the other has them."""
    genes = in_one_spelling({str(k): own.adata.var_names for k, own in enumerate(conditions)})
    return [
        own if names.equals(own.adata.var_names) else Condition(_renamed(own, names), own.name)
        for own, names in zip(conditions, genes.values(), strict=True)
    ]


def _renamed(condition: Condition, genes: pd.Index) -> AnnData:
    adata = condition.adata
    layers = {name: values for name, values in adata.layers.items() if name}
    var = adata.var.set_axis(genes)
    return AnnData(condition.expression, adata.obs, var, obsm=dict(adata.obsm), layers=layers)


def counted(conditions: Sequence[Condition], embedding: str) -> tuple[pd.Index, list[Counted]]:
    """The genes that both conditions list, and each one's counts of them.

    Of all embeddings only `spatial` owes nothing to the counts, so no other is passed on.
    """
    first, second = (condition.listed for condition in conditions)
    genes = first if first.equals(second) else first.intersection(second).sort_values()
    sides = []
    for condition in conditions:
        adata = condition.adata
        counts, depth = molecules_of(adata)
        if not genes.equals(adata.var_names):
            counts = as_sparse(counts[:, adata.var_names.get_indexer(genes)])
        space = embedding_of(adata, embedding) if embedding == "spatial" else None
        sides.append(Counted(counts, depth, pd.factorize(condition.samples)[0], space))
    return genes, sides
