"""Counts to log-normalized expression."""

import numpy as np
from anndata import AnnData
from scipy import sparse

from localgenes.errors import InputError, listing
from localgenes.io.kinds import Kind, kind_of
from localgenes.numerics.matrices import as_expression, cell_totals, with_values
from localgenes.numerics.threads import for_each, spans

TARGET_TOTAL = 10_000
DEPTH_COLUMN = "localgenes_depth"


def log_normalize(
    counts: sparse.csr_matrix, threads: int | None = 1, totals: np.ndarray | None = None
) -> sparse.csr_matrix:
    """log(1 + 10,000 x count / cell total). A cell with no counts stays empty."""
    totals, starts = cell_totals(counts, threads) if totals is None else totals, counts.indptr
    values = np.empty(counts.nnz, np.float32)

    def normalize(cells: slice) -> None:
        entries = slice(starts[cells.start], starts[cells.stop])
        depth = np.repeat(totals[cells], np.diff(starts[cells.start : cells.stop + 1]))
        values[entries] = np.log1p(counts.data[entries] / depth * TARGET_TOTAL)

    for_each(normalize, spans(counts.shape[0], 128), threads)
    return with_values(counts, values)


def without_log(expression: sparse.csr_matrix) -> sparse.csr_matrix:
    """Log-normalized values back on the linear scale, to stand in for counts."""
    return with_values(expression, np.expm1(expression.data))


def expression_of(adata: AnnData) -> sparse.csr_matrix:
    """The log-normalized values in `X`. Anything else would give other results without a sign."""
    names, expression = adata.var_names, as_expression(adata.X)
    if not names.is_unique:
        raise InputError(
            f"gene names repeat: {listing(names[names.duplicated()])}. Call var_names_make_unique()."
        )
    if (kind := kind_of(expression, adata.obs)) is not Kind.LOG:
        raise InputError(
            f"X holds {'scaled values' if kind is Kind.SCALED else kind}, not log-normalized ones. "
            "Use what lg.preprocess returns; it keeps your own X_pca as X_pca_input."
        )
    return expression


def counts_of(adata: AnnData) -> sparse.csr_matrix:
    """The counts behind preprocessed data; without them, its expression with the log undone."""
    if "counts" in adata.layers:
        return as_expression(adata.layers["counts"])
    return without_log(as_expression(adata.X))


def depth_of(adata: AnnData) -> np.ndarray:
    """Each cell's total count; without counts, the number of genes that it detects."""
    if DEPTH_COLUMN in adata.obs:
        return adata.obs[DEPTH_COLUMN].to_numpy(float)
    if "counts" in adata.layers:
        return cell_totals(counts_of(adata))
    return np.diff(as_expression(adata.X).indptr).astype(float)


def molecules_of(adata: AnnData) -> tuple[sparse.csr_matrix, np.ndarray]:
    """The counts on the scale at which they were measured, and each cell's total."""
    counts, depth = counts_of(adata), np.maximum(depth_of(adata), 1)
    measured = depth[depth > 1]
    if "counts" in adata.layers and measured.max(initial=0) > 1.01 * measured.min(initial=np.inf):
        return counts, depth
    # Logged, or scaled to one total: a cell's least value stands for a single count.
    sizes = np.diff(counts.indptr)
    units = np.minimum.reduceat(counts.data, counts.indptr[:-1][sizes > 0]).repeat(sizes[sizes > 0])
    counts = with_values(counts, counts.data / units)
    return counts, np.maximum(cell_totals(counts), 1)
