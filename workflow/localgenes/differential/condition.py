"""One condition of a contrast: its preprocessed cells, their samples and their donors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.differential.counted import Counted
from localgenes.errors import InputError, listing
from localgenes.graph.build import embedding_of
from localgenes.graph.metacells import membership
from localgenes.numerics.matrices import as_expression, as_sparse, gene_sums
from localgenes.preprocessing.cells import DONOR_COLUMN, SAMPLE_COLUMN, require_cells
from localgenes.preprocessing.normalize import molecules_of


@dataclass
class Condition:
    """Preprocessed cells, under the name that the tables give them."""

    adata: AnnData
    name: str = ""

    def __post_init__(self) -> None:
        require_cells(np.ones(self.adata.n_obs, bool))
        names = self.adata.var_names
        if not names.is_unique:
            raise InputError(
                f"gene names repeat: {listing(names[names.duplicated()])}. Call var_names_make_unique()."
            )

    @cached_property
    def expression(self) -> sparse.csr_matrix:
        """Cells by genes, log-normalized."""
        return as_expression(self.adata.X)

    @cached_property
    def samples(self) -> np.ndarray:
        """Each cell's sample."""
        return np.broadcast_to(
            np.asarray(self.adata.obs.get(SAMPLE_COLUMN, self.name), str), self.adata.n_obs
        )

    @cached_property
    def units(self) -> np.ndarray:
        """Each cell's unit of replication: its donor, or else its sample."""
        donors = np.asarray(self.adata.obs.get(DONOR_COLUMN, ""), str)
        return np.where(donors != "", donors, np.char.add(f"{self.name}/", self.samples))

    @cached_property
    def detected(self) -> pd.Index:
        """The genes that some cell expresses."""
        return self.adata.var_names[gene_sums(self.expression).detected > 0]

    def on_metacells(self, genes: pd.Index, metacell: np.ndarray) -> sparse.csr_matrix:
        """Genes by metacells: the summed expression."""
        values = self.expression[:, self.adata.var_names.get_indexer(genes)]
        return (membership(metacell) @ values).T.tocsr()


def counted(conditions: Sequence[Condition], embedding: str) -> tuple[pd.Index, list[Counted]]:
    """The genes that both conditions list, and each one's counts of them.

    Of all embeddings only `spatial` owes nothing to the counts, so no other is passed on.
    """
    first, second = (condition.adata.var_names for condition in conditions)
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
