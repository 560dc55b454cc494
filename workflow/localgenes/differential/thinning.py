"""One condition's counts, as if sequenced no deeper than the other's."""

import numpy as np
from scipy import sparse

from localgenes.differential.condition import Condition
from localgenes.matrices import cell_totals, with_values
from localgenes.parallel import for_each, spans
from localgenes.preprocessing.normalize import counts_of, depth_of


def counts_and_depth(condition: Condition) -> tuple[sparse.csr_matrix, np.ndarray]:
    """The counts, or their best stand-in, and each cell's total."""
    counts = counts_of(condition.adata)
    if "counts" in condition.adata.layers and counts.data.min(initial=1) == 1:
        return counts, np.maximum(depth_of(condition.adata), 1)
    # Normalized values: a cell's least one stands for a single count.
    sizes = np.diff(counts.indptr)
    units = np.minimum.reduceat(counts.data, counts.indptr[:-1][sizes > 0]).repeat(sizes[sizes > 0])
    counts = with_values(counts, counts.data / units)
    return counts, np.maximum(cell_totals(counts), 1)


def thinned_to(
    counts: sparse.csr_matrix,
    depth: np.ndarray,
    other_depth: np.ndarray,
    seed: int,
    threads: int | None,
) -> tuple[sparse.csr_matrix, np.ndarray]:
    """What each cell detects, and its depth, once no quantile of depth is above the other's."""
    quantile = (np.argsort(np.argsort(depth, kind="stable")) + 0.5) / len(depth)
    ceiling = np.interp(
        quantile, (np.arange(len(other_depth)) + 0.5) / len(other_depth), np.sort(other_depth)
    )
    kept = np.minimum(ceiling / depth, 1)
    survives = np.empty(counts.nnz, np.uint8)

    def thin(cells: slice) -> None:
        starts = counts.indptr[cells.start : cells.stop + 1]
        entries = slice(starts[0], starts[-1])
        lost = (1 - kept[cells].repeat(np.diff(starts))) ** counts.data[entries]
        stream = np.random.PCG64([seed, 1]).advance(int(starts[0]))
        survives[entries] = np.random.Generator(stream).random(len(lost)) >= lost

    for_each(thin, spans(len(depth), 1024), threads)
    return with_values(counts, survives), depth * kept
