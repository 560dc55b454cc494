"""One condition of a contrast: its cells, split into those that find modules and those that test them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.errors import InputError, listing
from localgenes.graph.metacells import membership
from localgenes.numerics.matrices import as_expression, gene_sums, with_values
from localgenes.preprocessing.cells import DONOR_COLUMN, SAMPLE_COLUMN, require_cells


@dataclass
class Condition:
    """Preprocessed cells, of which a share `holdout` of each sample plays no part in discovery."""

    adata: AnnData
    holdout: float
    seed: int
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
    def held_out(self) -> np.ndarray:
        """Which cells are kept for testing."""
        chance = pd.Series(
            np.random.default_rng([self.seed, self.adata.n_obs]).random(self.adata.n_obs)
        )
        return (chance.groupby(self.samples).rank(pct=True) <= self.holdout).to_numpy()

    @cached_property
    def discovery(self) -> sparse.csr_matrix:
        """The expression of the other cells."""
        return self.expression[~self.held_out] if self.holdout else self.expression

    @cached_property
    def detected(self) -> pd.Index:
        """The genes that some cell expresses."""
        return self.adata.var_names[gene_sums(self.expression).detected > 0]

    def on_metacells(self, genes: pd.Index, metacell: np.ndarray) -> sparse.csr_matrix:
        """Genes by metacells: the summed expression of the cells that are not held out.

        A gene that only held-out cells express keeps those, to have any place at all.
        """
        values = self.expression[:, self.adata.var_names.get_indexer(genes)]
        hidden = self.held_out.repeat(np.diff(values.indptr))
        hidden &= np.bincount(values.indices[~hidden], minlength=len(genes))[values.indices] > 0
        return (membership(metacell) @ with_values(values, values.data * ~hidden)).T.tocsr()
