"""A module as a state that each cell has on or off."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from localgenes.differential.discovery import constants
from localgenes.differential.discovery.cells import DiscoveryCells, z_scores


class State(NamedTuple):
    """The chance that each discovery cell is `on`, and the log odds that a gene adds to it.

    A gene adds `absent`, and `present` more if it is detected.
    """

    on: np.ndarray
    present: np.ndarray
    absent: np.ndarray

    @property
    def share(self) -> float:
        """The share of the cells that are on. More than half would not be localized."""
        return min(float(self.on.mean()), 0.5)

    def odds(self, nearby: np.ndarray, detected: np.ndarray) -> np.ndarray:
        """Log odds, from the share of a cell's neighbours that are on and from its own genes."""
        floor = constants.FLOOR
        return (
            logit(np.clip(nearby, floor, 1 - floor)) + detected @ self.present + self.absent.sum()
        )

    def without_each_gene(self, odds: np.ndarray, detected: np.ndarray) -> np.ndarray:
        """Cells by genes: the `odds`, less that gene's part."""
        return odds[:, None] - detected * self.present - self.absent


def _with_rates(on: np.ndarray, detected: np.ndarray) -> State:
    """Each gene's rate of detection in the cells that are on and in the rest, with Jeffreys' prior."""
    inside, outside = ((own @ detected + 0.5) / (own.sum() + 1) for own in (on, 1 - on))
    inside = np.maximum(inside, outside)
    return State(on, logit(inside) - logit(outside), np.log((1 - inside) / (1 - outside)))


def fit_state(cells: DiscoveryCells, genes: np.ndarray, start: np.ndarray | None = None) -> State:
    """One step of expectation-maximization, from `start` or else from the cells amid the most expression."""
    detected = cells.detected(genes)
    if start is None:
        amid = cells.around @ (
            (detected - cells.expected(genes)) @ (cells.totals[genes] + 1) ** -0.5
        )
        start = np.clip(amid / max(np.quantile(amid, 0.98), 1e-9), 0, 1)
    odds = _with_rates(start, detected).odds(cells.around @ start, detected)
    return _with_rates(expit(odds), detected)


def affinity(cells: DiscoveryCells, genes: np.ndarray, state: State) -> np.ndarray:
    """Every gene's enrichment in the cells that are on. One of `genes` has no say in which those are."""
    detected = cells.detected(genes)
    odds = state.odds(cells.around @ state.on, detected)
    bar = np.quantile(odds, 1 - state.share)
    z = cells.enrichment_in((odds > bar).astype(np.float32))
    on = state.without_each_gene(odds, detected) > bar
    inside = (on * detected).sum(axis=0), (on * cells.expected(genes)).sum(axis=0)
    z[genes] = z_scores(*inside, cells.totals[genes])
    return z
