"""Genes that only some samples' files list.

A file may lack a gene because a filter found it in few cells, or because it was never measured. A pool
has zeros there either way, and notes which they are, so that no method takes them for a finding.
"""

import json
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from localgenes.numerics.matrices import cell_totals, gene_sums
from localgenes.preprocessing.cells import SAMPLE_COLUMN

UNLISTED_COLUMN = "localgenes_unlisted_in"
# Fewer cells make no population on a graph, and a sample that lacks so many may really have none.
_FEW_CELLS = 20
_SMALL_SHARE, _MOST = 0.25, 0.5


class Unlisted(NamedTuple):
    """`absent` is samples by genes, and `sample` has each cell's row of it."""

    absent: np.ndarray
    sample: np.ndarray
    names: pd.Index

    @classmethod
    def of(cls, var: pd.DataFrame, obs: pd.DataFrame) -> Self:
        """What `pool` noted, for the samples that `obs` still has."""
        if UNLISTED_COLUMN not in var or SAMPLE_COLUMN not in obs:
            return cls(np.zeros((1, len(var)), bool), np.zeros(len(obs), int), pd.Index([""]))
        sample, names = pd.factorize(obs[SAMPLE_COLUMN].astype(str))
        pattern, patterns = pd.factorize(var[UNLISTED_COLUMN].astype(str))
        lacking = np.array([names.isin(json.loads(own)) for own in patterns])
        return cls(lacking[pattern].T, sample, names)

    def share(self) -> np.ndarray:
        """For each gene, the share of the cells that are of samples without it."""
        return np.bincount(self.sample) @ self.absent / len(self.sample)

    def matters(self, values: sparse.csr_matrix) -> np.ndarray:
        """The genes that many more cells would detect, if the samples without them are like the rest."""
        share = self.share()
        detected = gene_sums(values).detected if share.any() else 0
        return (detected * share >= _FEW_CELLS * (1 - share)) & (share > 0)

    def in_doubt(self, values: sparse.csr_matrix) -> np.ndarray:
        """The genes whose pattern over the cells may be mostly that of the files."""
        share = self.share()
        return (share > _MOST) | ((share > _SMALL_SHARE) & self.matters(values))

    def totals(self, counts: sparse.csr_matrix, threads: int | None) -> np.ndarray:
        """Each cell's depth, by the genes that all samples list, on the scale of its whole count."""
        totals = cell_totals(counts, threads)
        if not self.absent.any():
            return totals
        shared = (counts @ (~self.absent.any(axis=0)).astype(np.float32)).astype(float)
        return np.where(shared > 0, shared * totals.sum() / max(shared.sum(), 1), totals)

    def presence(self, genes: np.ndarray) -> np.ndarray:
        """Samples by `genes`: the root of the share of a gene's listed cells that each sample has."""
        cells = np.bincount(self.sample)[:, None] * ~self.absent[:, genes]
        return np.sqrt(cells / np.maximum(cells.sum(axis=0), 1))

    def filled(self, values: sparse.csr_matrix, genes: np.ndarray) -> sparse.csr_matrix:
        """`values` of `genes`, with the other samples' mean where a sample lacks a gene.

        Genes that the same files lack then do not seem to vary together.
        """
        if not (absent := self.absent[:, genes]).any():
            return values
        listed = np.maximum(np.bincount(self.sample) @ ~absent, 1)
        means = absent * np.ravel(values.sum(axis=0)) / listed
        return values + sparse.csr_matrix(means.astype(np.float32))[self.sample]


def noted_as_unlisted(absent: pd.DataFrame) -> pd.Categorical:
    """The column that `Unlisted` reads, from a table of genes by samples."""
    patterns, pattern = np.unique(absent.to_numpy(), axis=0, return_inverse=True)
    texts = [json.dumps(list(absent.columns[own]), ensure_ascii=False) for own in patterns]
    return pd.Categorical.from_codes(pattern.ravel(), texts)
