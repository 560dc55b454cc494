"""SEMITONES (Vlot et al. 2022), written from the method: enrichment around reference cells."""

import numpy as np
import pandas as pd
from scipy import special
from scipy.spatial.distance import cdist

from localgenes.benchmark.datasets import Prepared
from localgenes.numerics.matrices import gene_sums
from localgenes.numerics.threads import spans

LABEL = "SEMITONES (our implementation)"
_GAMMA, _REFERENCES_PER_GENE = 8.6e-4, 0.005  # the LMD paper's


def reference_cells(points: np.ndarray, count: int) -> list[int]:
    """Cells that are far apart: each is the farthest from the last, once its neighbours are struck off."""

    def away(cell: int) -> np.ndarray:
        return np.linalg.norm(points - points[cell], axis=1)

    cells = len(points)
    reach = -(-(cells - count) // count)
    typical = np.concatenate(
        [np.median(cdist(points[rows], points), axis=1) for rows in spans(cells, 256)]
    )
    chosen = [int(typical.argmax())]
    chosen.append(int(away(chosen[0]).argmax()))
    free = np.ones(cells, bool)
    free[[*chosen, *np.argsort(away(chosen[0]), kind="stable")[:reach]]] = False
    for _ in range(cells - 2 - reach, reach, -(reach + 1)):
        left = np.flatnonzero(free)
        left = left[np.argsort(away(chosen[-1])[left], kind="stable")]
        chosen.append(int(left[-1]))
        free[[*left[:reach], chosen[-1]]] = False
    return chosen


def rank(data: Prepared) -> pd.DataFrame:
    values, (cells, genes) = data.tested.X, data.tested.shape
    references = reference_cells(
        data.points, min(max(int(_REFERENCES_PER_GENE * genes), 2), cells // 2)
    )
    similarity = np.exp(-_GAMMA * cdist(data.points, data.points[references], "sqeuclidean"))
    similarity -= similarity.mean(axis=0)
    spread = np.sqrt(gene_sums(values).mean_and_variance(cells)[1] * (cells - 1) * cells)[:, None]
    slopes = np.abs(values.T @ similarity / spread)
    null = values.T @ np.random.default_rng(42).permutation(similarity) / spread
    z = (slopes - null.mean(axis=0)) / null.std(axis=0, ddof=1)
    # As in the original, the subtraction rounds strong genes' p-values to 0, and the slope decides.
    p_values = np.minimum(2 * (1 - special.ndtr(z)) * genes, 1)
    return pd.DataFrame({"p": -p_values.min(axis=1), "slope": slopes.max(axis=1)}, data.genes)
