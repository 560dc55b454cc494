"""Finding modules again without each fold, testing them on it, and merging what the folds say."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from localgenes.differential.confirmation.depth import at_one_depth
from localgenes.differential.confirmation.evidence import Evidence, judge
from localgenes.differential.confirmation.margin import exceeds
from localgenes.differential.counted import Counted
from localgenes.differential.discovery.search import Candidate, Discovery
from localgenes.numerics.multiple_testing import benjamini_hochberg


def allowing_for_folds(p_value: float, found: int, folds: int) -> float:
    """A p-value of evidence pooled over `found` folds, each of which helped to fit the others.

    Two folds' sums share the products of their cells' noise, and so correlate by 1 / (folds - 1).
    Over all folds that doubles the variance, as in any cross-validated quadratic statistic.
    """
    variance = 1 + (found - 1) / (folds - 1)
    return float(np.maximum(special.ndtr(special.ndtri(p_value) / np.sqrt(variance)), p_value))


def weighted_q_values(p_values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Benjamini-Hochberg's, where each test has its share of the error rate (Genovese et al. 2006)."""
    weighted = p_values / np.maximum(shares * len(shares), 1e-300)
    return np.maximum(benjamini_hochberg(weighted), p_values)


@dataclass
class Confirmation:
    """One module's evidence, which is NaN in the cells of folds without which it was not found."""

    evidence: Evidence
    folds: int
    found: int = 0
    share: float = 0

    @classmethod
    def of(cls, cells: Sequence[int], folds: int) -> "Confirmation":
        """With no evidence yet, for so many `cells` of the module's condition and of the other."""
        return cls(Evidence(*(np.full(count, np.nan) for count in cells)), folds)

    def add(self, held: Sequence[np.ndarray], evidence: Evidence, share: float) -> None:
        """Take in one fold, whose cells are `held`."""
        for whole, cells, part in zip(self.evidence, held, evidence, strict=True):
            whole[cells] = part
        self.found += 1
        self.share += share / self.folds

    @property
    def p_value(self) -> float:
        """That the module co-localizes more in its own condition."""
        pooled = exceeds(*(values[~np.isnan(values)] for values in self.evidence))
        return allowing_for_folds(pooled, self.found, self.folds) if self.found else 1.0


def _matches(modules: Sequence[np.ndarray], candidates: Sequence[Candidate]) -> dict[int, int]:
    """For each module, the strongest candidate with which it shares half of the smaller one's genes."""
    matched: dict[int, int] = {}
    for number, candidate in enumerate(candidates):
        overlaps = [
            np.isin(genes, candidate.clear).sum() / min(len(genes), len(candidate.genes))
            for genes in modules
        ]
        if max(overlaps, default=0) >= 0.5:
            matched.setdefault(int(np.argmax(overlaps)), number)
    return matched


def confirm_on_fold(
    modules: Sequence[Sequence[np.ndarray]],
    discovery: Discovery,
    held: Sequence[Counted],
    seed: Sequence[int],
) -> list[tuple[int, int, Evidence, float]]:
    """For each module that `discovery` has too: its condition, place, evidence and share of the error.

    All candidates take a share, so those that match no module still count as tests.
    """
    total = sum(one.weight for own in discovery.candidates for one in own)
    held = at_one_depth(held, seed)
    return [
        (
            side,
            module,
            judge(discovery.candidates[side][number], discovery.sides[::step], held[::step]),
            discovery.candidates[side][number].weight / total,
        )
        for side, step in enumerate((1, -1))
        for module, number in _matches(modules[side], discovery.candidates[side]).items()
    ]
