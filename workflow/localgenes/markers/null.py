"""What score a gene would have if its counts followed only each cell's depth.

Real genes are shuffled among cells of nearly equal depth, and scored. A regression on
those scores gives the mean and the spread to expect of any gene, and its residuals the
shape of the null.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from anndata import AnnData
from scipy import sparse

from localgenes.graph.build import knn_graph
from localgenes.numerics.matrices import as_expression, gene_sums
from localgenes.numerics.slices import some_genes
from localgenes.preprocessing.normalize import counts_of
from localgenes.preprocessing.pca import principal_components
from localgenes.preprocessing.variable import most_variable, standardized_variance
from localgenes.settings import GraphSettings, PreprocessSettings

_WINDOW_SHARE, _NARROWEST_WINDOW = 0.02, 20
_FEWEST_VARIABLE_GENES, _COMPONENTS = 10, 15


class DepthNull:
    """Shuffles that keep the depth of a gene's cells, and the traits that its score depends on."""

    def __init__(self, depth: np.ndarray, seed: int) -> None:
        # Ties are broken at random: the order of cells in a file often follows their type.
        self._by_depth = np.lexsort([np.random.default_rng(seed).random(len(depth)), depth])
        self._quantile = np.argsort(self._by_depth) / len(depth)
        self._seed = seed

    def shuffled(self, genes: sparse.csc_matrix, draw: int) -> sparse.csc_matrix:
        """`genes` with each cell's values moved to a cell of about the same depth."""
        cells = len(self._by_depth)
        window = max(_WINDOW_SHARE * cells, _NARROWEST_WINDOW)
        jitter = np.random.default_rng([self._seed, draw]).random(cells) * window
        destination = np.empty(cells, genes.indices.dtype)
        destination[self._by_depth] = self._by_depth[np.argsort(np.arange(cells) + jitter)]
        return sparse.csc_matrix(
            (genes.data, destination[genes.indices], genes.indptr), genes.shape
        )

    def traits(self, mass: sparse.csc_matrix) -> np.ndarray:
        """Per gene of sum 1: the log of its cell count, its cells' depth, and its unevenness."""
        starts, log_cells = mass.indptr[:-1], np.log(np.diff(mass.indptr))
        depth = np.add.reduceat(mass.data * self._quantile[mass.indices], starts)
        entropy = -np.add.reduceat(mass.data * np.log(mass.data), starts, dtype=np.float64)
        return np.column_stack([log_cells, depth, log_cells - entropy])


def _regression(
    traits: np.ndarray, target: np.ndarray, degree: int
) -> Callable[[np.ndarray], np.ndarray]:
    """A polynomial in the first trait, on which the effects of the others depend."""
    low, high = traits.min(axis=0), traits.max(axis=0)
    centre, scale = traits.mean(axis=0), np.maximum(traits.std(axis=0), 1e-3)

    def design(rows: np.ndarray) -> np.ndarray:
        size, *others = ((np.clip(rows, low, high) - centre) / scale).T
        terms = [
            term for other in others for term in (other, other * size, other * size**2, other**2)
        ]
        return np.column_stack([np.vander(size, degree + 1), *terms])

    coefficients = np.linalg.lstsq(design(traits), target, rcond=1e-8)[0]
    return lambda rows: design(rows) @ coefficients


class Measured(NamedTuple):
    """Genes' profiles on one graph, and their traits."""

    profiles: np.ndarray
    traits: np.ndarray

    def as_common(self, cells: int) -> "Measured":
        """For common genes, with the divergence from uniform in place of the count of cells.

        The count stops at all cells, while the score goes on changing.
        """
        log_cells, depth, unevenness = self.traits.T
        divergence = np.maximum(np.log(cells) - log_cells + unevenness, 1e-5)
        traits = np.column_stack([np.log(divergence), depth, unevenness / divergence])
        return Measured(self.profiles, traits)


class Standardized(NamedTuple):
    """Genes' excess, the same in units of the null's spread, and the null in those units."""

    excess: np.ndarray
    z: np.ndarray
    null: np.ndarray


def standardize(real: Measured, shuffled: Measured) -> Standardized:
    """Compare real genes with shuffled ones that were scored on the same graph."""
    expected = _regression(shuffled.traits, shuffled.profiles.sum(axis=1), degree=5)
    excess, null = (
        expected(genes.traits) - genes.profiles.sum(axis=1) for genes in (real, shuffled)
    )
    log_variance = _regression(shuffled.traits[:, :2], np.log(null**2 + 1e-12), degree=2)
    spread, null_spread = (
        np.exp(log_variance(genes.traits[:, :2]) / 2) for genes in (real, shuffled)
    )
    return Standardized(excess, excess / spread, null / null_spread)


def tail_chances(z: np.ndarray, null: np.ndarray) -> np.ndarray:
    """The share of the null that is as extreme as each of `z`, counting that one."""
    return (1 + len(null) - np.searchsorted(np.sort(null), z)) / (1 + len(null))


def graphs_without(
    adata: AnnData, all_genes: bool, seed: int, threads: int | None
) -> Iterator[tuple[np.ndarray, sparse.csr_matrix]]:
    """For each random half of the variable genes: their positions, and a graph built from the rest.

    A gene that helped to build a graph looks localized on it, even if it is pure noise. With
    `all_genes`, for a graph that any gene may have helped to build, the first half takes the
    other genes along.
    """
    expression, defaults = as_expression(adata.X), PreprocessSettings()
    if "highly_variable" in adata.var:
        variable = np.flatnonzero(adata.var["highly_variable"])
    elif adata.n_vars > defaults.variable_genes:
        variable = most_variable(standardized_variance(counts_of(adata)), defaults.variable_genes)
    else:
        variable = np.flatnonzero(gene_sums(expression).detected)
    if len(variable) < _FEWEST_VARIABLE_GENES:
        return
    halves = np.array_split(np.random.default_rng(seed).permutation(variable), 2)
    for left_out, used in (halves, halves[::-1]):
        points = principal_components(
            some_genes(expression, np.sort(used), threads), _COMPONENTS, threads=threads
        ).coordinates
        if all_genes and used is halves[1]:
            left_out = np.setdiff1d(np.arange(adata.n_vars), used)
        yield left_out, knn_graph(points, GraphSettings().neighbors, threads)
