"""Rows and columns of a large sparse matrix, taken in threads and with few copies."""

import numpy as np
from scipy import sparse

from localgenes.numerics.compiled import kernel
from localgenes.numerics.threads import for_each, in_threads, spans

ENTRIES_PER_PART, _MOST_PARTS = 2**21, 128


def row_parts(matrix: sparse.csr_matrix) -> list[slice]:
    """Runs of rows, each a worthwhile piece of work for a thread."""
    parts = min(1 + matrix.nnz // ENTRIES_PER_PART, _MOST_PARTS)
    return spans(matrix.shape[0], max(-(-matrix.shape[0] // parts), 1))


def row_starts(matrix: sparse.csr_matrix, rows: slice) -> np.ndarray:
    """Where each of the rows starts, and where the last one ends."""
    return matrix.indptr[rows.start : rows.stop + 1]


def row_block(matrix: sparse.csr_matrix, rows: slice) -> sparse.csr_matrix:
    """`matrix[rows]`, sharing its memory."""
    starts = row_starts(matrix, rows)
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


@kernel
def _count_columns(starts: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    for column in columns[starts[0] : starts[-1]]:
        out[np.uintp(column)] += 1


@kernel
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
        lambda p: _count_columns(row_starts(matrix, p[1]), matrix.indices, counts[p[0]]),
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
            row_starts(matrix, span),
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
