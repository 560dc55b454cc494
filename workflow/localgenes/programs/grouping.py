"""From the factors of some genes to distinct, reliable programs of ranked genes."""

import numpy as np
import pandas as pd

from localgenes.programs.factors import Correlations

LEADING_GENES = 30  # of each program, by which it is measured
# A weight must be this many times the standard error of a correlation, and at least this large.
_LEAST_Z, _LEAST_WEIGHT = 5, 0.1
_LEAST_RELIABILITY = 0.6  # weaker programs seldom come again in other cells


def leading(genes: pd.DataFrame) -> pd.DataFrame:
    """The first rows of each program, in a table that is sorted by weight."""
    return genes.groupby("program").head(LEADING_GENES)


def _ranked(genes: pd.DataFrame, cells: int, min_size: int) -> pd.DataFrame:
    genes = genes[genes["weight"] > max(_LEAST_WEIGHT, _LEAST_Z / np.sqrt(cells))]
    genes = genes[genes.groupby("program")["weight"].transform("size") >= min_size]
    return genes.sort_values("weight", ascending=False, kind="stable")


class _Scores:
    """Each program's weighted sum of its leading genes, known only through correlations."""

    def __init__(self, genes: pd.DataFrame, correlations: Correlations) -> None:
        first = leading(genes)
        column, self.programs = pd.factorize(first["program"])
        self._weights = np.zeros((correlations.genes, len(self.programs)))
        self._weights[first.index, column] = first["weight"]
        # A gene's correlation with itself is mostly noise, and is left out.
        self._with_others = correlations.times(self._weights) - self._weights
        self._covariance = self._weights.T @ self._with_others
        presence = correlations.presence @ self._weights
        self._presence = presence / np.linalg.norm(presence, axis=0)
        own = (self._weights**2).sum(axis=0)
        self._variance = self._covariance.diagonal() + own
        self._signal = self._covariance.diagonal() / (1 - own / self._weights.sum(axis=0) ** 2)

    def reliability(self) -> np.ndarray:
        """The share of each score's variance that its genes have in common (Cronbach's alpha)."""
        return self._signal / self._variance

    def likeness(self) -> np.ndarray:
        """The correlations between different programs' scores, had they no noise."""
        likeness = self._covariance / np.sqrt(np.outer(self._signal, self._signal))
        return np.triu(likeness / np.maximum(self._presence.T @ self._presence, 1e-9), 1)

    def gene_correlations(self) -> np.ndarray:
        """Genes by programs: the correlation with the score of the program's other genes."""
        variance = self._variance - self._weights * (2 * self._with_others + self._weights)
        return self._with_others / np.sqrt(variance)


def _distinct(genes: pd.DataFrame, correlations: Correlations, max_likeness: float) -> pd.DataFrame:
    """Drop the programs that are mostly noise, and merge those that cannot be told apart."""
    while len(genes):
        scores = _Scores(genes, correlations)
        if (noisy := scores.reliability() < _LEAST_RELIABILITY).any():
            genes = genes[~genes["program"].isin(scores.programs[noisy])]
        elif (likeness := scores.likeness()).max() > max_likeness:
            kept, merged = scores.programs[list(divmod(likeness.argmax(), len(likeness)))]
            genes = genes.assign(program=genes["program"].replace(merged, kept))
        else:
            break
    return genes


def group_into_programs(
    loadings: np.ndarray, correlations: Correlations, min_size: int, max_likeness: float
) -> pd.DataFrame:
    """`program` and `weight` by the gene's position. Programs are numbered from 1, strongest first."""
    # The commonest kind of cell has no factor of its own: it is the far end of the others'.
    ends = np.hstack([loadings, -loadings, np.zeros((len(loadings), 1))])

    def assigned(weights: np.ndarray) -> pd.DataFrame:
        best = pd.DataFrame({"program": weights.argmax(axis=1), "weight": weights.max(axis=1)})
        return _distinct(_ranked(best, correlations.cells, min_size), correlations, max_likeness)

    if len(genes := assigned(ends)):
        scores = _Scores(genes, correlations)
        # A merged program loads on all the factors that its genes came from.
        factors = pd.Series(ends.argmax(axis=1))[genes.index].groupby(genes["program"]).unique()
        on_own = np.column_stack([ends[:, factors[own]].max(axis=1) for own in scores.programs])
        # A loading alone favours rare genes, and a correlation alone those of the lineage.
        genes = assigned(np.sqrt(on_own.clip(0, 1) * scores.gene_correlations().clip(0)))
    strength = leading(genes).groupby("program")["weight"].sum()
    number = strength.rank(ascending=False, method="first").astype(np.int64)
    genes = genes.assign(program=number[genes["program"]].to_numpy())
    return genes.sort_values("program", kind="stable")
