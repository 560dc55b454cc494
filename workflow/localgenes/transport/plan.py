"""Which pairs of genes are solved exactly, and what the others' distances are taken to be."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from localgenes.numerics.threads import serial_blas
from localgenes.transport.approximate import approximate_distances
from localgenes.transport.pairs import distance_matrix

# A gene graph is made of near pairs. The random ones help to show each gene's bias, which would
# otherwise reorder the spectrum.
_NEAREST, _RANDOM = 15, 4


class TransportPlan(NamedTuple):
    """Genes by genes: which pairs are to be `exact`, and an `estimate` of all, unless all are."""

    exact: np.ndarray
    estimate: np.ndarray

    @classmethod
    @serial_blas
    def of(
        cls, expression: sparse.csr_matrix, cost: np.ndarray, exact_pairs: str, threads: int | None
    ) -> "TransportPlan":
        """`all` pairs, or each gene with its nearest and a few others. It is the same for any seed."""
        genes = expression.shape[0]
        if exact_pairs == "all" or genes <= 2 * (_NEAREST + _RANDOM):
            return cls(np.ones((genes, genes), bool), np.zeros((0, 0), np.float32))
        estimate = approximate_distances(expression, cost, threads=threads).distances
        partners = np.hstack(
            [
                np.argpartition(estimate, _NEAREST)[:, : _NEAREST + 1],
                np.random.default_rng(0).integers(genes, size=(genes, _RANDOM)),
            ]
        )
        exact = np.eye(genes, dtype=bool)
        np.put_along_axis(exact, partners, True, axis=1)
        return cls(exact | exact.T, estimate)

    @serial_blas
    def distances(self, pairs: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """The `costs` of the exact `pairs`, in any order, and elsewhere estimates less each gene's bias."""
        genes = len(self.exact)
        solved = distance_matrix(self.exact, pairs, costs)
        if self.exact.all():
            return solved
        first, second = np.nonzero(np.triu(self.exact, 1))
        each = sparse.identity(genes, format="csr")
        errors = np.log(np.maximum(solved[first, second], 1e-3) / self.estimate[first, second])
        factor = np.exp(lsqr(each[first] + each[second], errors)[0])
        return np.where(self.exact, solved, self.estimate * np.outer(factor, factor))
