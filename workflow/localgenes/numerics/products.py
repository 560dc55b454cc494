"""A sparse matrix times a dense one, with vector instructions and threads."""

import functools
import operator

import numpy as np
from scipy import sparse

from localgenes.numerics.compiled import kernel
from localgenes.numerics.simd import LANES, load, padded, splat, store
from localgenes.numerics.slices import row_parts, row_starts
from localgenes.numerics.threads import for_each, in_threads, spans


@kernel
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
    """`matrix @ dense` in float32."""
    panels = _as_panels(dense)
    out = np.empty((matrix.shape[0], len(panels) * LANES), np.float32)

    def multiply(rows: slice) -> None:
        _times_panels(
            row_starts(matrix, rows), matrix.indices, matrix.data, panels, out[rows].ravel(), False
        )

    for_each(multiply, spans(len(out), 256), threads)
    return out[:, : dense.shape[1]]


def gram_times(matrix: sparse.csr_matrix, dense: np.ndarray, threads: int | None) -> np.ndarray:
    """`matrix.T @ (matrix @ dense)` in float32, with no transposed copy."""
    panels = _as_panels(dense)

    def multiply(rows: slice) -> np.ndarray:
        out = padded(panels.size, np.float32)
        _times_panels(row_starts(matrix, rows), matrix.indices, matrix.data, panels, out, True)
        return out

    summed = functools.reduce(
        operator.iadd, in_threads(multiply, row_parts(matrix), threads, ahead=1)
    )
    return np.hstack(list(summed.reshape(panels.shape)))[:, : dense.shape[1]]
