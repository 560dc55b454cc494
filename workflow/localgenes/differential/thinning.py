"""One condition's counts, as if sequenced no deeper than the other's."""

import numpy as np
from scipy import sparse

from localgenes.numerics.matrices import with_values
from localgenes.numerics.threads import for_each, spans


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
