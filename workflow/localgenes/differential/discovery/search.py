"""From two conditions' discovery cells to the candidate modules of each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from localgenes.differential.counted import Counted
from localgenes.differential.discovery import constants
from localgenes.differential.discovery.cells import DiscoveryCells, gains
from localgenes.differential.discovery.scan import Scan, Seed
from localgenes.differential.discovery.state import affinity, fit_state
from localgenes.differential.paper.genes import variable_genes
from localgenes.numerics.threads import in_threads
from localgenes.settings import SearchSettings

_FEWEST_DETECTIONS = 3  # fewer can hardly reach `LEAST_Z`, and are a third of all genes


class Candidate(NamedTuple):
    """A module as one set of cells shows it.

    `clear` has the positions of all its genes, best first, and `genes` those that it is cut to.
    `on` is each cell's chance of having it on, and `strength` its genes' summed excess of z.
    """

    genes: np.ndarray
    clear: np.ndarray
    on: np.ndarray
    strength: float

    @property
    def weight(self) -> float:
        """How much of the error rate it deserves, beside the other candidates."""
        return min(self.strength, constants.STRONG) ** constants.POWER


class Discovery(NamedTuple):
    """Each condition's cells and candidates."""

    sides: list[DiscoveryCells]
    candidates: list[list[Candidate]]


def gene_gains(seed: Seed, side: int, scan: Scan, prune: bool) -> tuple[np.ndarray, np.ndarray]:
    """Every gene's z-score in the cells that have the seed's genes on, and those cells.

    With `prune`, a gene loses what it has in the other condition: in the cells that have the same
    genes on there, or in the cells that are most alike.
    """
    own, other = scan.sides[side], scan.sides[1 - side]
    state = fit_state(own, seed.genes, seed.cells)
    here = affinity(own, seed.genes, state)
    if not prune:
        return here, state.on
    there = np.maximum(
        affinity(other, seed.genes, fit_state(other, seed.genes)),
        other.enrichment_in(scan.counterpart(1 - side, here, state.share)),
    )
    return gains(here, there, own.size / other.size), state.on


def _candidate(gain: np.ndarray, on: np.ndarray, eligible: np.ndarray, min_size: int) -> Candidate:
    order = eligible[np.argsort(-gain[eligible], kind="stable")]
    bar = constants.PART_OF_LEADERS * max(gain[order[:min_size]].min(), 0)
    passes = (gain[order] > constants.CHANCE_Z) | (np.arange(len(order)) < constants.FEWEST_GENES)
    clear = order[passes & (gain[order] > bar)]
    genes = clear[: max(constants.MOST_GENES, min_size)]
    return Candidate(genes, clear, on, float(np.maximum(gain[genes] - constants.LEAST_Z, 0).sum()))


def _distinct(candidates: Sequence[Candidate], min_size: int) -> list[Candidate]:
    """The strongest first. Each keeps the genes that no stronger one has, if those are most of them."""
    kept: list[Candidate] = []
    for one in sorted(candidates, key=lambda one: -one.strength):
        left = one.genes[~np.isin(one.genes, [gene for own in kept for gene in own.clear])]
        if one.strength and len(left) >= max(min_size, len(one.genes) / 2):
            kept.append(one._replace(genes=left))
    return kept


def cells_for_discovery(cells: Sequence[Counted], held: Sequence[np.ndarray] = ()) -> list[Counted]:
    """A copy of each condition's cells, without those that are `held` out."""
    held = held or [np.zeros(len(own.depth), bool) for own in cells]
    return [own.evenly(constants.MOST_CELLS, ~mask) for own, mask in zip(cells, held, strict=True)]


def discovery_cells(cells: Sequence[Counted], threads: int | None) -> list[DiscoveryCells]:
    """Both conditions at a common depth."""
    return list(in_threads(lambda k: DiscoveryCells(cells[k], cells[1 - k].depth), (0, 1), threads))


def discover(
    cells: Sequence[Counted], included: np.ndarray, settings: SearchSettings, threads: int | None
) -> Discovery:
    """What co-localizes in each condition's `cells` and not in the other's. It draws no random numbers."""
    sides = discovery_cells(cells, threads)
    eligible = np.flatnonzero((sides[0].totals > 0) & (sides[1].totals > 0))
    if not settings.screened_genes:
        variable = [variable_genes(own.counts, settings) for own in cells]
        eligible = np.intersect1d(eligible, np.concatenate([*variable, included]))
    common = np.maximum(sides[0].totals, sides[1].totals)[eligible] >= _FEWEST_DETECTIONS
    scan = Scan(sides, eligible[common], settings.screened_genes or len(eligible))
    told = [Seed(included)] if len(included) > 1 else []

    def candidates(own: int) -> list[Candidate]:
        refined = [
            _candidate(*gene_gains(seed, own, scan, settings.prune), eligible, settings.min_size)
            for seed in scan.seeds(own) + told
        ]
        return _distinct(refined, settings.min_size)

    return Discovery(sides, list(in_threads(candidates, (0, 1), threads)))
