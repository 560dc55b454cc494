"""Sparse cells-by-genes matrices: one canonical form, and statistics that copy nothing."""

import functools
import operator
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from scipy import sparse

from localgenes.errors import InputError
from localgenes.parallel import for_each, in_threads, spans
from localgenes.simd import LANES, load, padded, splat, store

_ENTRIES_PER_PART, _MOST_PARTS = 2**21, 128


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


@njit(nogil=True, cache=True)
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
        spans(matrix.nnz, _ENTRIES_PER_PART),
        threads,
    )
    detected, values, squares = sum(parts, np.zeros((len(limits), 3))).T
    return GeneSums(detected.astype(np.int64), values, squares)


@njit(nogil=True, cache=True)
def _cell_totals(starts: np.ndarray, values: np.ndarray) -> np.ndarray:
    totals = np.zeros(len(starts) - 1)
    for cell in range(len(totals)):
        for value in values[starts[cell] : starts[cell + 1]]:
            totals[cell] += value
    return totals


def cell_totals(matrix: sparse.csr_matrix, threads: int | None = 1) -> np.ndarray:
    """Each cell's sum, in float64."""
    parts = in_threads(
        lambda rows: _cell_totals(_starts(matrix, rows), matrix.data), row_parts(matrix), threads
    )
    return np.concatenate([np.zeros(0), *parts])


def row_parts(matrix: sparse.csr_matrix) -> list[slice]:
    """Runs of rows, each a worthwhile piece of work for a thread."""
    parts = min(1 + matrix.nnz // _ENTRIES_PER_PART, _MOST_PARTS)
    return spans(matrix.shape[0], max(-(-matrix.shape[0] // parts), 1))


def _starts(matrix: sparse.csr_matrix, rows: slice) -> np.ndarray:
    return matrix.indptr[rows.start : rows.stop + 1]


def row_block(matrix: sparse.csr_matrix, rows: slice) -> sparse.csr_matrix:
    """`matrix[rows]`, sharing its memory."""
    starts = _starts(matrix, rows)
    block = sparse.csr_matrix((len(starts) - 1, matrix.shape[1]), dtype=matrix.dtype)
    # SciPy's constructor would copy a view of so much larger an array.
    block.indptr = starts - starts[0]
    block.indices, block.data = (
        array[starts[0] : starts[-1]] for array in (matrix.indices, matrix.data)
    )
    return block


def some_genes(
    matrix: sparse.csr_matrix, genes: np.ndarray, threads: int | None
) -> sparse.csr_matrix:
    """`matrix[:, genes]`, in threads."""
    parts = in_threads(lambda rows: row_block(matrix, rows)[:, genes], row_parts(matrix), threads)
    return sparse.vstack(list(parts), "csr")


@njit(nogil=True, cache=True)
def _count_columns(starts: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    for column in columns[starts[0] : starts[-1]]:
        out[np.uintp(column)] += 1


@njit(nogil=True, cache=True)
def _deal_to_columns(
    first_row: int,
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    free: np.ndarray,
    rows_out: np.ndarray,
    values_out: np.ndarray,
) -> None:
    """Write each entry at its column's next `free` place; a negative one skips the column."""
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            column = np.uintp(columns[entry])
            place = free[column]
            if place >= 0:
                rows_out[place], values_out[place] = first_row + row, values[entry]
                free[column] = place + 1


def gene_columns(
    matrix: sparse.csr_matrix, genes: np.ndarray, threads: int | None
) -> sparse.csc_matrix:
    """`matrix[:, genes].tocsc()` for distinct genes, in threads and with no copy between."""
    parts = list(enumerate(row_parts(matrix)))
    counts = np.zeros((len(parts), matrix.shape[1]), np.int64)
    for_each(
        lambda p: _count_columns(_starts(matrix, p[1]), matrix.indices, counts[p[0]]),
        parts,
        threads,
    )
    starts = np.append(0, np.cumsum(counts.sum(axis=0)[genes]))
    free = np.full_like(counts, -1)
    free[:, genes] = (np.cumsum(counts, axis=0) - counts)[:, genes] + starts[:-1]
    rows = np.empty(starts[-1], sparse.get_index_dtype(maxval=max(starts[-1], matrix.shape[0])))
    values = np.empty(starts[-1], matrix.dtype)

    def deal(part: tuple[int, slice]) -> None:
        number, span = part
        _deal_to_columns(
            span.start,
            _starts(matrix, span),
            matrix.indices,
            matrix.data,
            free[number],
            rows,
            values,
        )

    for_each(deal, parts, threads)
    return sparse.csc_matrix(
        (values, rows, starts.astype(rows.dtype)), (matrix.shape[0], len(genes))
    )


@njit(nogil=True, cache=True)
def _times_panels(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    panels: np.ndarray,
    out: np.ndarray,
    back: bool,
) -> None:
    """Write the rows' products to `out`; with `back`, add the transpose times those instead."""
    for number in range(len(panels)):
        panel = panels[number]
        offset = number * panel.size
        for row in range(len(starts) - 1):
            entries = range(np.uintp(starts[row]), np.uintp(starts[row + 1]))
            sums = splat(out, 0)
            for entry in entries:
                sums = sums + load(panel, columns[entry] * LANES) * values[entry]
            if back:
                for entry in entries:
                    at = offset + columns[entry] * LANES
                    store(out, at, load(out, at) + sums * values[entry])
            else:
                store(out, (row * len(panels) + number) * LANES, sums)


def _as_panels(dense: np.ndarray) -> np.ndarray:
    """Columns in groups of `LANES`, each group contiguous so that it stays in the cache."""
    groups = spans(dense.shape[1], LANES)
    panels = padded(len(groups) * len(dense) * LANES, np.float32).reshape(
        len(groups), len(dense), LANES
    )
    for panel, columns in zip(panels, groups, strict=True):
        panel[:, : columns.stop - columns.start] = dense[:, columns]
    return panels


def times_dense(matrix: sparse.csr_matrix, dense: np.ndarray, threads: int | None) -> np.ndarray:
    """`matrix @ dense` in float32, with vector instructions and threads."""
    panels = _as_panels(dense)
    out = np.empty((matrix.shape[0], len(panels) * LANES), np.float32)

    def multiply(rows: slice) -> None:
        _times_panels(
            _starts(matrix, rows), matrix.indices, matrix.data, panels, out[rows].ravel(), False
        )

    for_each(multiply, spans(len(out), 256), threads)
    return out[:, : dense.shape[1]]


def gram_times(matrix: sparse.csr_matrix, dense: np.ndarray, threads: int | None) -> np.ndarray:
    """`matrix.T @ (matrix @ dense)` in float32, with no transposed copy."""
    panels = _as_panels(dense)

    def multiply(rows: slice) -> np.ndarray:
        out = padded(panels.size, np.float32)
        _times_panels(_starts(matrix, rows), matrix.indices, matrix.data, panels, out, True)
        return out

    summed = functools.reduce(
        operator.iadd, in_threads(multiply, row_parts(matrix), threads, ahead=1)
    )
    return np.hstack(list(summed.reshape(panels.shape)))[:, : dense.shape[1]]
