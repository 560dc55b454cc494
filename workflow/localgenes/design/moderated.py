"""One linear model for many outcomes, with their variances moderated across each other."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy import optimize, special
from statsmodels.regression.linear_model import WLS

from localgenes.design.model import Units

# A sample's variance is its donor's, plus its cells' over their number. These are the numbers of
# cells at which the two are equal, among which the residuals choose.
_EVEN_AT_CELLS = (0, 10, 30, 100, 300, 1000, 10_000)
# Real donors have heavier tails than the normal, so the other outcomes count for at most this many
# degrees of freedom.
_PRIOR_FREEDOM = 4
_NO_VARIANCE = 1e-12


class Effects(NamedTuple):
    """Comparisons by outcomes. `base` is the outcome at the reference, for an average sample."""

    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p_value: np.ndarray
    base: np.ndarray


def moderated(variances: np.ndarray, freedom: int) -> tuple[np.ndarray, float]:
    """Variances drawn towards their common value, and their degrees of freedom (Smyth 2004).

    Here they are only ever raised. A large one is a donor that truly differs, and a small one from
    a few donors is often luck: three of them alike by chance, and unlike the other three.
    """
    varying = variances[variances > _NO_VARIANCE]
    if len(varying) < 3:
        return variances, freedom
    logs = np.log(varying) - special.digamma(freedom / 2) + np.log(freedom / 2)
    spread = logs.var(ddof=1) - special.polygamma(1, freedom / 2)
    half = _PRIOR_FREEDOM / 2
    if spread > special.polygamma(1, half):
        half = optimize.brentq(lambda x: special.polygamma(1, x) - spread, 1e-3, half)
    prior = np.exp(logs.mean() + special.digamma(half) - np.log(half))
    drawn = (2 * half * prior + freedom * variances) / (2 * half + freedom)
    least = np.median(varying) * min(_PRIOR_FREEDOM / freedom, 1)
    return np.maximum(drawn, np.maximum(variances, least)), freedom + 2 * half


def fit_effects(units: Units, outcomes: np.ndarray) -> Effects:
    """Fit `outcomes`, which are samples by any. What cannot be estimated or tested is NaN."""
    values, count = units.averages @ outcomes, len(units.estimable)
    fits = []
    for cells in _EVEN_AT_CELLS:
        weights = 1 / (1 + cells / units.cells)
        weights /= np.exp(np.log(weights).mean())
        # A condition may lack a type. Its comparison is then left out below, and the others hold.
        with warnings.catch_warnings(action="ignore"):
            fit = WLS(values, units.matrix, weights, hasconst=True).fit()
        squares, singular = (fit.wresid**2).sum(axis=0), fit.model.wexog_singular_values
        # Less twice the restricted likelihood, summed over the outcomes.
        misfit = (
            fit.df_resid * np.log(squares + _NO_VARIANCE)
            + 2 * np.log(singular[: fit.model.rank]).sum()
        )
        fits.append((misfit.sum(), fit, squares))
        if fit.df_resid == 0:
            break
    _, fit, squares = min(fits, key=lambda entry: entry[0])
    params = fit.params.reshape(-1, values.shape[1])
    estimate = np.where(units.estimable[:, None], params[:count], np.nan)
    base = np.average(units.matrix[:, count:], axis=0, weights=fit.model.weights) @ params[count:]
    error, freedom = np.full_like(estimate, np.nan), 1.0
    if fit.df_resid:
        variances, freedom = moderated(squares / fit.df_resid, fit.df_resid)
        unscaled = np.where(units.replicated, fit.normalized_cov_params.diagonal()[:count], np.nan)
        error = np.sqrt(np.outer(unscaled, np.maximum(variances, _NO_VARIANCE)))
    margin = error * special.stdtrit(freedom, 0.975)
    p_value = 2 * special.stdtr(freedom, -np.abs(estimate / error))
    return Effects(estimate, estimate - margin, estimate + margin, p_value, base)
