"""The cells that discovery may see, and the map that it draws of them."""

import numpy as np
from scipy import sparse

from localgenes.differential.counted import Chance, Counted, detection_chances, kept_shares
from localgenes.differential.discovery import constants
from localgenes.graph.metacells import membership
from localgenes.graph.neighbors import nearest_neighbors
from localgenes.numerics.matrices import gene_sums, with_values
from localgenes.numerics.products import times_dense
from localgenes.numerics.threads import spans
from localgenes.preprocessing.normalize import TARGET_TOTAL
from localgenes.preprocessing.pca import MAX_Z, principal_components
from localgenes.preprocessing.variable import most_variable, standardized_variance
from localgenes.settings import PreprocessSettings

_GENES_IN_CACHE = 32


def _logged(counts: sparse.csr_matrix, depth: np.ndarray) -> sparse.csr_matrix:
    scale = (TARGET_TOTAL / depth).astype(np.float32).repeat(np.diff(counts.indptr))
    return with_values(counts, np.log1p(counts.data * scale))


class CellMap:
    """Principal components of some cells, on which any other cell can be placed."""

    def __init__(self, cells: Counted) -> None:
        variance = standardized_variance(cells.counts)
        self.genes = np.sort(most_variable(variance, PreprocessSettings().variable_genes))
        expression = _logged(cells.counts[:, self.genes], cells.depth)
        self._axes = principal_components(expression, constants.PCS, threads=1).axes
        mean, variance = gene_sums(expression).mean_and_variance(len(cells.depth))
        spread = np.sqrt(np.maximum(variance, 1e-12))
        self._caps = (mean + MAX_Z * spread).astype(np.float32)
        self._axes = self._axes / spread[:, None]

    def place(
        self, counts: sparse.csr_matrix, depth: np.ndarray, without: np.ndarray
    ) -> np.ndarray:
        """Coordinates from `counts` of this map's `genes`, as if no cell had the genes `without`."""
        values = _logged(counts, depth)
        np.minimum(values.data, self._caps[values.indices], out=values.data)
        return times_dense(values, self._axes * ~np.isin(self.genes, without)[:, None], 1)


class DiscoveryCells:
    """One condition's cells, read at a depth that the other's reach too.

    It is built from a copy of its cells' counts, so nothing here can reach a cell that is held out.
    """

    def __init__(self, cells: Counted, other_depth: np.ndarray) -> None:
        self.size, self.samples = len(cells.depth), cells.samples
        kept = kept_shares(cells.depth, other_depth)
        detected = detection_chances(cells.counts, kept)
        self.by_gene = detected.T.tocsr()
        self.totals = gene_sums(detected).values.astype(np.float32)
        self.chance = Chance.fit(detected, cells.depth * kept, cells.samples)
        self._strata = membership(self.chance.stratum).astype(np.float32)
        self.map = CellMap(cells)
        self._mapped = cells.counts[:, self.map.genes], cells.depth
        self.points = self.place(np.array([], int))
        self.space = self.points if cells.space is None else cells.space
        self.neighbors = min(constants.NEIGHBORS, self.size - 1)
        near = nearest_neighbors(self.points, self.neighbors, threads=1).cell
        self.around = sparse.csr_matrix(
            (
                np.full(near.size, 1 / self.neighbors),
                near.ravel(),
                np.arange(self.size + 1) * self.neighbors,
            ),
            (self.size, self.size),
        )

    def place(self, without: np.ndarray) -> np.ndarray:
        """These cells on their own map."""
        return self.map.place(*self._mapped, without)

    def detected(self, genes: np.ndarray) -> np.ndarray:
        """Cells by `genes`."""
        return self.by_gene[genes].toarray().T

    def expected(self, genes: np.ndarray) -> np.ndarray:
        """What depth and sample alone would make of `detected`."""
        return self.chance.by_stratum[:, genes][self.chance.stratum]

    def enrichment(self, genes: np.ndarray, regions: np.ndarray) -> np.ndarray:
        """Genes by regions: how far detection there is beyond chance. `regions` is cells by any."""
        z, strata = times_dense(self.by_gene[genes], regions, 1), self._strata @ regions
        for rows in spans(len(genes), _GENES_IN_CACHE):
            some = genes[rows]
            expected = self.chance.by_stratum[:, some].T @ strata
            z[rows] = z_scores(z[rows], expected, self.totals[some, None])
        return z

    def enrichment_in(self, region: np.ndarray) -> np.ndarray:
        """`enrichment` of all genes in one region."""
        expected = (self._strata @ region) @ self.chance.by_stratum
        return z_scores(self.by_gene @ region, expected, self.totals)


def gains(here: np.ndarray, there: np.ndarray, cells_ratio: float) -> np.ndarray:
    """The z-scores of a difference between those `here` and those `there`.

    `cells_ratio` is the cells here over those there, since a z-score grows with their root.
    """
    there = np.sqrt(cells_ratio) * np.maximum(there, 0)
    return (here > constants.LEAST_RATIO * there) * (here - there) / np.sqrt(1 + cells_ratio)


def z_scores(inside: np.ndarray, expected: np.ndarray, total: np.ndarray) -> np.ndarray:
    """The signed root of the binomial deviance, which stays near normal for genes in few cells."""

    def term(seen: np.ndarray, chance: np.ndarray) -> np.ndarray:
        return seen * np.log(np.maximum(seen, 1e-3) / np.maximum(chance, 1e-3))

    deviance = 2 * (term(inside, expected) + term(total - inside, total - expected))
    return np.sign(inside - expected) * np.sqrt(np.maximum(deviance, 0))
