"""Efron's local false discovery rate, under a standard normal null (Efron 2004)."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

_BINS = 119
_DEGREES_OF_FREEDOM = 7
_EXTREME = 20.0  # a range this wide leaves the spline too coarse to follow the null's peak
_BOUNDED_RANGE = 8.0
_FIT_STEPS = 25


class LocalFdr(NamedTuple):
    """Each value's fdr, and the fdr expected of a value that is not null."""

    fdr: np.ndarray
    expected: float


def _smooth_counts(centres: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Poisson regression on a natural spline, by iteratively reweighted least squares."""
    knots = np.linspace(centres[0], centres[-1], _DEGREES_OF_FREEDOM + 1)
    design = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")(centres)
    fitted = counts + 0.1
    for _ in range(_FIT_STEPS):
        root = np.sqrt(fitted)
        working = np.log(fitted) + counts / fitted - 1
        coefficients = np.linalg.lstsq(design * root[:, None], working * root)[0]
        fitted = np.exp(np.clip(design @ coefficients, -36, 36))
    return fitted


def local_fdr(z: np.ndarray) -> LocalFdr:
    """The chance that each z-score is null, from how far their density exceeds the null's.

    If any is beyond 20, only those within 8 are fitted, and the others get an fdr of 0.
    """
    binned = np.abs(z) <= (_BOUNDED_RANGE if np.abs(z).max() > _EXTREME else np.inf)
    bounded = z[binned]
    if np.ptp(bounded) < 1:  # so narrow a bulk is as null as can be
        return LocalFdr(binned.astype(float), float(binned.all()))
    edges = np.linspace(bounded.min(), bounded.max(), _BINS + 1)
    centres = (edges[:-1] + edges[1:]) / 2
    # Bins are closed on the right, as R's are; that matters for tied values.
    counts = np.bincount(np.searchsorted(edges[1:-1], bounded), minlength=_BINS)
    density = _smooth_counts(centres, counts)

    null = np.exp(-(centres**2) / 2)
    null *= density.sum() / null.sum()
    low, high = np.quantile(bounded, [0.25, 0.75])
    central = (centres > low) & (centres < high)
    central[np.abs(centres - np.median(bounded)).argmin()] = True
    fdr = np.minimum(1, density[central].sum() / null[central].sum() * null / density)

    certain, peak = np.flatnonzero(fdr == 1), density.argmax()
    if len(certain) and certain[0] <= peak <= certain[-1]:
        fdr[certain[0] : certain[-1]] = 1
    signal = (1 - fdr) * density
    not_null = signal.sum() + np.count_nonzero(~binned)
    expected = float(signal @ fdr / not_null) if not_null else 1.0
    return LocalFdr(np.where(binned, np.interp(z, centres, fdr), 0), expected)
