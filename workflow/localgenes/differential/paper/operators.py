"""Gene graphs, and the operator that compares one condition's with the other's."""

from math import isqrt
from typing import NamedTuple

import numpy as np
from scipy import linalg

from localgenes.graph.diffusion_map import kernel_widths
from localgenes.numerics.knee import knee_index
from localgenes.numerics.matrices import oriented

_LEAST_EIGENVALUE = 1e-10
_LEAST_REGULARIZER = 0.01


class Spectrum(NamedTuple):
    """Eigenvalues, largest first, and their eigenvectors as columns."""

    values: np.ndarray
    vectors: np.ndarray


def normalized_kernel(distances: np.ndarray, neighbors: int) -> np.ndarray:
    """A^-1/2 K A^-1/2, where K is an adaptive Gaussian kernel with row sums A."""
    neighbor = min(neighbors, len(distances) - 1)
    widths = kernel_widths(np.partition(distances, neighbor, axis=1)[:, neighbor])
    # The limit keeps denormal numbers, which are slow, out of the products.
    kernel = np.exp(-np.minimum((distances / widths[:, None]) ** 2, 40))
    kernel = (kernel + kernel.T) / 2
    scale = kernel.sum(axis=1) ** -0.5
    return kernel * scale * scale[:, None]


def gene_operator(distances: np.ndarray, neighbors: int) -> Spectrum:
    """The spectrum of `normalized_kernel`, made positive."""
    values, vectors = linalg.eigh(normalized_kernel(distances, neighbors), driver="evd")
    return Spectrum(np.maximum(values[::-1], _LEAST_EIGENVALUE), vectors[:, ::-1])


def differential_spectrum(own: Spectrum, other: Spectrum) -> Spectrum:
    """The first sqrt(genes) eigenpairs of (L_other + cI)^-1/2 L_own (L_other + cI)^-1/2.

    c is the other operator's eigenvalue at the knee of its spectrum. Each eigenvector's
    largest loading is positive.
    """
    genes = len(own.values)
    regularizer = max(other.values[knee_index(other.values)], _LEAST_REGULARIZER)
    # The operator is factor @ factor.T, in the basis of the other's eigenvectors.
    damping = (other.values + regularizer)[:, None] ** -0.5
    factor = (other.vectors * damping.T).T @ (own.vectors * np.sqrt(own.values))
    values, vectors = linalg.eigh(
        factor @ factor.T, subset_by_index=(genes - isqrt(genes), genes - 1)
    )
    return Spectrum(values[::-1], oriented(other.vectors @ vectors[:, ::-1]))
