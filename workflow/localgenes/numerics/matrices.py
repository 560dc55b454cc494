"""Sparse cells-by-genes matrices: one canonical form, and statistics that copy nothing."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from localgenes.errors import InputError
from localgenes.numerics.compiled import kernel
from localgenes.numerics.slices import ENTRIES_PER_PART, row_parts, row_starts
from localgenes.numerics.threads import in_threads, spans


def sparsified(dense: np.ndarray, dtype: type = np.float32) -> sparse.csr_matrix:
    """A dense matrix as CSR; several times faster than SciPy's own conversion."""
    held = dense != 0
    starts = np.append(0, np.cumsum(np.count_nonzero(held, axis=1)))
    columns = np.flatnonzero(held) % max(dense.shape[1], 1)
    return sparse.csr_matrix((dense[held].astype(dtype), columns, starts), dense.shape)


def as_sparse(matrix: Any) -> sparse.csr_matrix:
    """`matrix` as float32 CSR, sorted, with no stored zeros. It is never changed, but may be shared."""
    if matrix is None:
        raise InputError("there is no expression matrix in X. Put the counts there.")
    if hasattr(matrix, "to_memory"):  # of an AnnData that is backed by its file
        matrix = matrix.to_memory()
    if not sparse.issparse(matrix):
        return sparsified(np.asarray(matrix))
    result = sparse.csr_matrix(matrix)
    if result.dtype != np.float32:
        result = with_values(result, result.data.astype(np.float32))
    if not (result.has_canonical_format and result.data.all()):
        result = result.copy()
        result.sum_duplicates()
        result.eliminate_zeros()
    return result


def as_expression(matrix: Any) -> sparse.csr_matrix:
    """`as_sparse`, for a matrix that must hold finite, non-negative values, and some."""
    result = as_sparse(matrix)
    if result.nnz == 0:
        cells, genes = result.shape
        raise InputError(
            f"the matrix is empty: {cells:,} cells by {genes:,} genes, with no value above zero. "
            "Check the export and any filter that came before it."
        )
    low, high = result.data.min(), result.data.max()
    if not (np.isfinite(low) and np.isfinite(high)):
        raise InputError(
            f"the matrix has {np.count_nonzero(~np.isfinite(result.data)):,} non-finite values "
            "(NaN or infinite). Supply the raw counts, with 0 where a gene was not detected."
        )
    if low < 0:
        raise InputError(
            f"the matrix has negative values (down to {low:.3g}), as scaled or batch-corrected "
            "data do. Supply the raw counts."
        )
    return result


def with_values(matrix: sparse.csr_matrix, values: np.ndarray) -> sparse.csr_matrix:
    """A matrix with the same non-zero positions, which it shares, and other values."""
    return sparse.csr_matrix((values, matrix.indices, matrix.indptr), matrix.shape)


def oriented(vectors: np.ndarray) -> np.ndarray:
    """Eigenvectors, as columns, each with the sign that makes its largest entry positive."""
    return vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])])


class GeneSums(NamedTuple):
    """Per gene: the cells that detect it, and the sums of its values and of their squares."""

    detected: np.ndarray
    values: np.ndarray
    squares: np.ndarray

    def mean_and_variance(self, cells: int | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Over `cells` cells, zeros included; the variance is the unbiased one."""
        mean = self.values / cells
        spread = self.squares - self.values * mean
        return mean, np.where(spread > 1e-12 * self.squares, spread, 0) / (cells - 1)


@kernel
def _gene_sums(genes: np.ndarray, values: np.ndarray, caps: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(caps), 3))
    for entry in range(len(genes)):
        gene = np.uintp(genes[entry])
        value = min(np.float64(values[entry]), caps[gene])
        sums[gene, 0] += 1
        sums[gene, 1] += value
        sums[gene, 2] += value * value
    return sums


def gene_sums(
    matrix: sparse.csr_matrix, caps: np.ndarray | None = None, threads: int | None = 1
) -> GeneSums:
    """Sum each gene's values in float64, each value limited to the gene's cap if given."""
    limits = np.full(matrix.shape[1], np.inf) if caps is None else caps
    parts = in_threads(
        lambda entries: _gene_sums(matrix.indices[entries], matrix.data[entries], limits),
        spans(matrix.nnz, ENTRIES_PER_PART),
        threads,
    )
    detected, values, squares = sum(parts, np.zeros((len(limits), 3))).T
    return GeneSums(detected.astype(np.int64), values, squares)


@kernel
def _cell_totals(starts: np.ndarray, values: np.ndarray) -> np.ndarray:
    totals = np.zeros(len(starts) - 1)
    for cell in range(len(totals)):
        for value in values[starts[cell] : starts[cell + 1]]:
            totals[cell] += value
    return totals


def cell_totals(matrix: sparse.csr_matrix, threads: int | None = 1) -> np.ndarray:
    """Each cell's sum, in float64."""
    parts = in_threads(
        lambda rows: _cell_totals(row_starts(matrix, rows), matrix.data), row_parts(matrix), threads
    )
    return np.concatenate([np.zeros(0), *parts])
