"""Atlases of any size, simulated from a real sample.

Copies of real cells would fall apart into clumps of duplicates. Each new cell instead draws
its molecules from a random blend of one real cell's neighbours, at that cell's depth, so
clusters stay clusters and continua are filled in.

python -m localgenes.benchmark.atlas real.h5ad 200000 atlas.h5ad
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.graph.neighbors import nearest_neighbors
from localgenes.io.read import read
from localgenes.io.rule_files import write_h5ad
from localgenes.numerics.compiled import kernel
from localgenes.numerics.matrices import as_expression, cell_totals
from localgenes.numerics.threads import in_threads, spans
from localgenes.preprocessing.pipeline import preprocess

_BLENDED_CELLS, _CELLS_PER_BLOCK = 30, 1024


@kernel
def _draw_cells(
    molecules: np.ndarray,
    starts: np.ndarray,
    near: np.ndarray,
    shares: np.ndarray,
    genes: int,
    state: np.uint64,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """CSR arrays for cells that each take `shares` molecules from their `near` real cells."""
    values, columns = np.empty(shares.sum(), np.float32), np.empty(shares.sum(), np.int32)
    ends, tally, size = np.zeros(len(near) + 1, np.int32), np.zeros(genes, np.int32), 0
    for cell in range(len(near)):
        for slot, source in enumerate(near[cell]):
            own = molecules[starts[source] : starts[source + 1]]
            for _ in range(shares[cell, slot] if len(own) else 0):
                state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                tally[own[(state >> np.uint64(32)) * np.uint64(len(own)) >> np.uint64(32)]] += 1
        for gene in np.flatnonzero(tally):
            values[size], columns[size], tally[gene] = tally[gene], gene, 0
            size += 1
        ends[cell + 1] = size
    return values[:size].copy(), columns[:size].copy(), ends


def simulated_atlas(raw: AnnData, cells: int, seed: int = 0, threads: int | None = None) -> AnnData:
    """Counts of `cells` new cells. Each has the metadata of the real cell that it is placed at."""
    counts = as_expression(raw.X)
    points = preprocess(raw, threads=threads).obsm["X_pca"]
    near = nearest_neighbors(points, min(_BLENDED_CELLS, raw.n_obs - 1), threads=threads).cell
    depth = np.rint(cell_totals(counts)).astype(np.int64)
    molecules = counts.indices.repeat(np.rint(counts.data).astype(np.int64))
    starts = np.append(0, np.cumsum(depth))
    anchors = np.random.default_rng(seed).integers(raw.n_obs, size=cells)

    def block(span: slice) -> sparse.csr_matrix:
        rng, own = np.random.default_rng([seed, span.start]), anchors[span]
        shares = rng.multinomial(depth[own], rng.dirichlet(np.ones(near.shape[1]), len(own)))
        state = rng.integers(2**63, dtype=np.uint64)
        arrays = _draw_cells(molecules, starts, near[own], shares, raw.n_vars, state)
        return sparse.csr_matrix(arrays, (len(own), raw.n_vars))

    matrix = sparse.vstack(list(in_threads(block, spans(cells, _CELLS_PER_BLOCK), threads)), "csr")
    obs = raw.obs.iloc[anchors].set_axis(pd.RangeIndex(cells).astype(str))
    return AnnData(matrix, obs, raw.var[[]])


def main() -> None:
    """Write an atlas to a new file."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("real", type=Path, help="UMI counts")
    parser.add_argument("cells", type=int)
    parser.add_argument("out", type=Path, help="an h5ad file that does not exist yet")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists. Name a new file.")
    write_h5ad(simulated_atlas(read(options.real), options.cells, options.seed), options.out)


if __name__ == "__main__":
    main()
