"""How many of a program's genes a cell must show for the program to be on."""

import numpy as np
from scipy import optimize
from scipy.special import xlogy

_FEWEST_GENES = 2  # one gene is no program
_MIXTURE_STEPS = 50


def own_parts(shown: np.ndarray) -> np.ndarray:
    """Each column of `shown`, cells by programs, less what the other programs add to it."""
    centred, count = shown - shown.mean(axis=0), shown.shape[1]
    if count < 2:
        return centred
    root = np.linalg.cholesky(centred.T @ centred / len(shown) + 1e-9 * np.eye(count)).T
    weights = np.eye(count)
    for program in range(count):
        others = np.arange(count) != program
        weights[others, program] = -optimize.nnls(root[:, others], root[:, program])[0]
    return centred @ weights


def _above_background(histogram: np.ndarray) -> int:
    """Where the upper of two Poisson distributions takes over, in the best fit from any start."""
    counts = np.arange(len(histogram))
    upper = (counts >= counts[1:, None]).astype(float)
    for _ in range(_MIXTURE_STEPS):
        mass = np.stack([1 - upper, upper]) * histogram + 1e-12
        shares = mass.sum(axis=2, keepdims=True)
        means = (mass * counts).sum(axis=2, keepdims=True) / shares
        joint = np.log(shares) + xlogy(counts, means) - means
        either = np.logaddexp(*joint)
        upper = np.exp(joint[1] - either)
    return int(np.count_nonzero(upper[np.argmax(either @ histogram)] < 0.5))


def genes_for_on(at_least: np.ndarray, own_part: np.ndarray) -> int:
    """The threshold, from each cell's chance of showing `at_least` 0, 1, 2... genes.

    Rising above the background turns a state on in all of its lineage, and following only its
    `own_part` turns a lineage off in half of its cells. Halfway between the two fits labelled types best.
    """
    shares = at_least.mean(axis=0)
    spread = np.sqrt(shares * np.maximum(1 - shares, 0) + 1e-6)
    distinct = int(np.argmax(own_part @ at_least / spread))
    background = _above_background(np.maximum(-np.diff(shares, append=0), 0))
    # A program that is graded in all cells has no second mode, and no cell would be above it.
    if background == len(shares) or shares[background] * len(at_least) < 1:
        background = distinct
    return max((background + max(background, distinct)) // 2, _FEWEST_GENES)
