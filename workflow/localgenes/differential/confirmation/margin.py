"""Whether one condition's cells hold more evidence than the other's, by a margin."""

import numpy as np
from scipy import special

# Batches change how well genes are captured, and so how well they correlate. A
# difference must exceed this factor to count.
MARGIN = 1.5
_NEWTON_STEPS = 50


def _welch(own: np.ndarray, other: np.ndarray) -> float:
    parts = np.array([own.var(ddof=1) / len(own), MARGIN**2 * other.var(ddof=1) / len(other)])
    freedom = parts.sum() ** 2 / (parts[0] ** 2 / (len(own) - 1) + parts[1] ** 2 / (len(other) - 1))
    return float(
        special.stdtr(freedom, (MARGIN * other.mean() - own.mean()) / np.sqrt(parts.sum()))
    )


def _logistic(design: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients at which the labels' expected `sums` are as given, and their information."""
    fit = np.array([special.logit(sums[0] / len(design)), 0])
    best = _likelihood(design, sums, fit)
    for _ in range(_NEWTON_STEPS):
        chance = special.expit(design @ fit)
        information = (design.T * (chance * (1 - chance))) @ design + 1e-12 * np.eye(2)
        step = np.linalg.solve(information, sums - chance @ design)
        while (value := _likelihood(design, sums, fit + step)) < best - 1e-9:
            step /= 2
        fit, gained, best = fit + step, value - best, value
        if gained < 1e-10:
            break
    return fit, information


def _likelihood(design: np.ndarray, sums: np.ndarray, fit: np.ndarray) -> float:
    return float(sums @ fit - np.logaddexp(0, design @ fit).sum())


def _of_labels(own: np.ndarray, other: np.ndarray) -> float:
    """Given the pooled values, the chance that the own cells draw so much of them.

    A cell's odds of being an own one grow with its value, as steeply as the margin allows.
    The tail is Skovgaard's (1987) saddlepoint approximation.
    """
    values = np.concatenate([own, other])
    values /= values.std()
    design = np.column_stack([np.ones(len(values)), values])
    allowed = values.sum() * MARGIN * len(own) / (MARGIN * len(own) + len(other))
    observed = np.array([len(own), values[: len(own)].sum()])
    null, null_information = _logistic(design, np.array([len(own), allowed]))
    free, information = _logistic(design, observed)
    deviance = 2 * (_likelihood(design, observed, free) - _likelihood(design, observed, null))
    root = np.sqrt(max(deviance, 0))
    wald = (free[1] - null[1]) * np.sqrt(
        max(np.linalg.det(information), 0) / null_information[0, 0]
    )
    if root > 0.1 and wald > 0.1:
        root += np.log(wald / root) / root
    return float(special.ndtr(-root))


def exceeds(own: np.ndarray, other: np.ndarray) -> float:
    """The p-value that the mean of `own` is above `MARGIN` times that of `other`, and above 0.

    Two tests must agree. Welch's allows for unequal spread. The test of the cells' labels allows
    for a few cells holding all the evidence, which the smaller condition may lack by chance.
    """
    if min(len(own), len(other)) < 2 or np.ptp(own) == 0:
        return 1.0
    own, other = own.astype(float), other - min(other.mean(dtype=float), 0)
    p_value = _welch(own, other)
    return p_value if p_value >= 0.5 else max(p_value, _of_labels(own, other), 1e-300)
