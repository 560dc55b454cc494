"""On or off: a one-dimensional Gaussian mixture whose components are split into two groups.

Values are first gathered into bins that keep their count, sum and sum of squares, so a
fit costs the same for any number of cells. Exact zeros have a bin of their own.
"""

import numpy as np

from localgenes.numerics.compiled import kernel

_BINS = 96
_MOST_COMPONENTS, _KMEANS_STEPS, _EM_STEPS = 10, 10, 5
_LEAST_VARIANCE = 1e-10


@kernel
def _draw(cumulative: np.ndarray, first: int, last: int, rng: np.random.Generator) -> int:
    """The bin of a random cell among those in bins `first` to `last`."""
    low = cumulative[first - 1] if first else 0.0
    return min(
        np.searchsorted(cumulative, low + rng.random() * (cumulative[last] - low), "right"), last
    )


@kernel
def _kmeans(
    bins: np.ndarray, cumulative: np.ndarray, components: int, rng: np.random.Generator
) -> np.ndarray:
    """Where each cluster's run of bins ends. An empty cluster restarts inside another."""
    count, value = bins[0], bins[1]
    centres = np.array(
        [value[_draw(cumulative, 0, len(value) - 1, rng)] for _ in range(components)]
    )
    ends = np.zeros(components + 1, np.int64)
    for _ in range(_KMEANS_STEPS + 1):
        centres.sort()
        at, moved = 0, False
        for k in range(components):
            last = k == components - 1 or centres[k] == centres[-1]
            edge = np.inf if last else (centres[k] + centres[k + 1]) / 2
            cells = total = 0.0
            while at < len(value) and value[at] <= edge:
                cells, total, at = cells + count[at], total + count[at] * value[at], at + 1
            moved |= ends[k + 1] != at or cells == 0
            ends[k + 1] = at
            centres[k] = total / cells if cells else np.nan
        if not moved:
            break
        for k in range(components):
            if np.isnan(centres[k]):
                host = int(rng.random() * components)
                while ends[host + 1] == ends[host]:
                    host = (host + 1) % components
                centres[k] = value[_draw(cumulative, ends[host], ends[host + 1] - 1, rng)]
    return ends


@kernel(fastmath=True, error_model="numpy")
def _expectation_maximization(bins: np.ndarray, shares: np.ndarray, means: np.ndarray) -> float:
    """Refine each bin's `shares` among the components, and `means`; return the log-likelihood."""
    count, value, spread = bins[0], bins[1], bins[2]
    likelihood = 0.0
    for _ in range(_EM_STEPS + 1):
        for k in range(len(means)):
            share = shares[k]
            cells, total, squares = 1e-100, 0.0, 0.0
            for b in range(len(value)):
                cells += share[b] * count[b]
                total += share[b] * count[b] * value[b]
                squares += share[b] * count[b] * (value[b] ** 2 + spread[b])
            means[k] = mean = total / cells
            variance = max(squares / cells - mean**2, _LEAST_VARIANCE)
            level = np.log(cells / count.sum()) - 0.5 * np.log(2 * np.pi * variance)
            for b in range(len(value)):
                share[b] = level - ((value[b] - mean) ** 2 + spread[b]) / (2 * variance)
        likelihood = 0.0
        for b in range(len(value)):
            top, total = shares[0, b], 0.0
            for k in range(1, len(means)):
                top = max(top, shares[k, b])
            for k in range(len(means)):
                gap = shares[k, b] - top
                shares[k, b] = 1.0 if gap == 0 else np.exp(gap) if gap > -12 else 0.0
                total += shares[k, b]
            for k in range(len(means)):
                shares[k, b] /= total
            likelihood += count[b] * (top + np.log(total))
    return likelihood


@kernel
def _upper_group(means: np.ndarray) -> float:
    """The least mean of the upper of two groups, by average linkage."""
    lows, centres, sizes = np.sort(means), np.sort(means), np.ones(len(means))
    while len(lows) > 2:
        k = np.argmin(centres[1:] - centres[:-1])
        centres[k] = (centres[k] * sizes[k] + centres[k + 1] * sizes[k + 1]) / (
            sizes[k] + sizes[k + 1]
        )
        sizes[k] += sizes[k + 1]
        lows, centres, sizes = (
            np.delete(lows, k + 1),
            np.delete(centres, k + 1),
            np.delete(sizes, k + 1),
        )
    return lows[1] if len(lows) == 2 else np.inf


@kernel
def _bins_that_are_on(bins: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    size, cumulative = bins.shape[1], np.cumsum(bins[0])
    least, best_means, best_shares = np.inf, np.zeros(1), np.ones((1, size))
    for components in range(1, min(_MOST_COMPONENTS, size) + 1):
        ends = np.unique(_kmeans(bins, cumulative, components, rng))
        shares, means = np.zeros((len(ends) - 1, size)), np.zeros(len(ends) - 1)
        for k in range(len(means)):
            shares[k, ends[k] : ends[k + 1]] = 1
        criterion = len(means) * np.log(cumulative[-1]) - 2 * _expectation_maximization(
            bins, shares, means
        )
        if criterion < least:
            least, best_means, best_shares = criterion, means, shares
    threshold = _upper_group(best_means[best_shares.sum(axis=1) > 0])
    return np.array([best_means[np.argmax(best_shares[:, b])] >= threshold for b in range(size)])


@kernel
def count_on_calls(
    starts: np.ndarray,
    cells: np.ndarray,
    values: np.ndarray,
    draws: np.ndarray,
    rng: np.random.Generator,
    calls: np.ndarray,
) -> None:
    """For each row of gene positions in `draws`, add 1 to `calls` where their mean is "on".

    `starts`, `cells` and `values` are the genes' sparse columns.
    """
    level, bin_of = np.empty(len(calls), np.float32), np.empty(len(calls), np.uint8)
    for draw in draws:
        level[:] = 0
        for gene in draw:
            for entry in range(starts[gene], starts[gene + 1]):
                level[np.uintp(cells[entry])] += values[entry]
        highest = level.max()
        if highest == 0:
            continue
        sums = np.zeros((3, _BINS + 1))
        for cell in range(len(calls)):
            bin_of[cell] = b = min(np.ceil(level[cell] * (_BINS / highest)), _BINS)
            if b:
                mean = level[cell] / len(draw)
                sums[0, int(b)] += 1
                sums[1, int(b)] += mean
                sums[2, int(b)] += mean * mean
        sums[0, 0] = len(calls) - sums[0].sum()
        used = np.flatnonzero(sums[0])
        bins = np.ascontiguousarray(sums[:, used])
        bins[1] /= bins[0]
        bins[2] = np.maximum(bins[2] / bins[0] - bins[1] ** 2, 0)
        on = np.zeros(_BINS + 1, np.uint8)
        on[used] = _bins_that_are_on(bins, rng)
        for cell in range(len(calls)):
            calls[cell] += on[bin_of[cell]]
