"""Whether one condition's cells hold more evidence than the other's, by a margin."""

import numpy as np
from scipy import optimize, special

# Batches change how well genes are captured, and so how well they correlate. A
# difference must exceed this factor to count.
MARGIN = 1.5


def exceeds(own: np.ndarray, other: np.ndarray) -> float:
    """The p-value that the mean of `own` is above `MARGIN` times that of `other`, and above 0.

    It is the permutation test of the cells' labels, by a saddlepoint approximation, which
    stays accurate when a few cells hold all the evidence.
    """
    values = np.concatenate([own, MARGIN * other if other.mean() > 0 else other - other.mean()])
    values = values - values.mean()
    if (largest := np.abs(values).max()) < 1e-12:
        return 1.0
    values /= largest
    share = len(own) / len(values)
    observed, odds = values[: len(own)].sum(), special.logit(share)
    z = observed / np.sqrt(share * (1 - share) * (values**2).sum())
    if z < 0.1:
        return float(special.ndtr(-z))

    def slope(tilt: float) -> float:
        return float(special.expit(odds + tilt * values) @ values) - observed

    # Nothing is rarer than the observed labelling of the cells that carry evidence.
    weighty = np.abs(values) > 0.1
    floor = share ** weighty[: len(own)].sum() * (1 - share) ** weighty[len(own) :].sum()
    if slope(1e4) <= 0:
        return max(float(floor), 1e-300)
    tilt = optimize.brentq(slope, 0, 1e4)
    chance = special.expit(odds + tilt * values)
    cumulant = np.logaddexp(np.log1p(-share), np.log(share) + tilt * values).sum()
    w = np.sqrt(2 * (tilt * observed - cumulant))
    v = tilt * np.sqrt((chance * (1 - chance)) @ values**2)
    return max(float(special.ndtr(-w - np.log(v / w) / w)), float(floor), 1e-300)
