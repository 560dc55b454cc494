"""Exact transport costs for lists of gene pairs."""

import logging
import threading
import time
from typing import Any

import numpy as np
from scipy import sparse

from localgenes.errors import InputError
from localgenes.numerics.progress import duration, tracked
from localgenes.numerics.simd import LANES, padded
from localgenes.numerics.threads import in_threads, spans, thread_count
from localgenes.settings import MAX_LOCATIONS, MAX_PAIRWISE_GENES
from localgenes.transport.batch import PRECISIONS, solve_batch
from localgenes.transport.simplex import empty_tree

log = logging.getLogger(__name__)
TOLERANCE = 1e-5
_PAIRS_PER_BATCH = 512


def _checked_masses(expression: Any) -> sparse.csr_matrix:
    mass = sparse.csr_matrix(expression, dtype=np.float64, copy=True)
    mass.sum_duplicates()
    mass.eliminate_zeros()
    genes, locations = mass.shape
    if genes > MAX_PAIRWISE_GENES or locations > MAX_LOCATIONS:
        raise InputError(
            f"transport takes up to {MAX_PAIRWISE_GENES:,} genes on {MAX_LOCATIONS:,} locations, "
            f"not {genes:,} on {locations:,}. Select fewer genes, or merge cells into metacells."
        )
    if not (np.isfinite(mass.data).all() and (mass.data > 0).all()):
        raise InputError("expression has negative or non-finite values. Supply unscaled values.")
    sizes = np.diff(mass.indptr)
    if mass.nnz == 0 or not sizes.all():
        raise InputError(
            f"expression is empty for {np.count_nonzero(sizes == 0)} of {genes} genes, so they "
            "have no mass to move. Remove those rows."
        )
    mass.data /= np.repeat(np.add.reduceat(mass.data, mass.indptr[:-1]), sizes)
    return mass


def _checked_cost(cost: Any, locations: int) -> np.ndarray:
    cost = np.ascontiguousarray(cost, np.float64)
    if cost.shape != (locations, locations):
        raise InputError(
            f"cost has shape {cost.shape}, but expression has {locations:,} locations. "
            "Give expression as genes by locations, and cost as locations by locations."
        )
    if not (cost.min() >= 0 and np.isfinite(cost.max())):
        raise InputError(
            "cost has negative or non-finite values. Join the graph that it came from."
        )
    if not all(np.allclose(cost[rows], cost[:, rows].T, 1e-6, 0) for rows in spans(locations, 256)):
        raise InputError("cost is not symmetric. Average it with its transpose.")
    return cost


class Transport:
    """Genes as distributions over locations, and the cost of moving between locations."""

    def __init__(self, expression: Any, cost: Any) -> None:
        self.mass = _checked_masses(expression)
        self._cost = _checked_cost(cost, self.mass.shape[1])
        self._largest = float(self._cost.max()) or 1.0
        self._sizes = np.diff(self.mass.indptr)
        self._workspaces = threading.local()
        self.genes = self.mass.shape[0]

    def pairs(self, wanted: np.ndarray, shard: int = 0, shards: int = 1) -> np.ndarray:
        """One of `shards` equally costly parts of the pairs that are `wanted`, as (pairs, 2)."""
        widest_first = np.argsort(self._sizes, kind="stable")[::-1].astype(np.int32)
        parts = [np.empty((0, 2), np.int32)]
        for k, wide in enumerate(widest_first):
            if shard in (k % (2 * shards), 2 * shards - 1 - k % (2 * shards)):
                narrower = widest_first[k + 1 :]
                parts.append(
                    np.column_stack(np.broadcast_arrays(wide, narrower[wanted[wide, narrower]]))
                )
        return np.vstack(parts)

    def solve(
        self, wanted: np.ndarray, threads: int | None, shard: int = 0, shards: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """Those `pairs` and their exact costs, after logging how long they will take."""
        pairs = self.pairs(wanted, shard, shards)
        self.log_workload(pairs, threads)
        return pairs, self.distances(pairs, threads)

    def log_workload(self, pairs: np.ndarray, threads: int | None) -> None:
        """Log the number of pairs, and their time as estimated by solving a sample of them."""
        if len(pairs) == 0 or not log.isEnabledFor(logging.INFO):
            return
        sample = pairs[np.random.default_rng(0).integers(len(pairs), size=1 + len(pairs) // 500)]
        self._batch(sample[0, 0], sample[:1, 1])  # loading the solver is not part of the estimate
        started = time.thread_time()
        for wide, partner in sample[:200]:
            self._batch(wide, np.array([partner]))
        seconds = (time.thread_time() - started) * len(pairs) / len(sample[:200])
        count = thread_count(threads)
        log.info(
            f"{len(pairs):,} pairs of {self.genes:,} genes on {len(self._cost):,} locations: "
            f"about {duration(seconds / count)} on {count} thread(s)"
        )

    def distances(self, pairs: np.ndarray, threads: int | None = None) -> np.ndarray:
        """The exact cost for each row of `pairs`, which is (pairs, 2) and holds genes' positions."""
        rank = np.argsort(np.argsort(self._sizes, kind="stable"))
        first, second = np.asarray(pairs, np.int32).T
        swap = rank[first] < rank[second]
        wide, narrow = np.where(swap, second, first), np.where(swap, first, second)
        order = np.argsort(-rank[wide], kind="stable")
        runs = np.split(order, np.flatnonzero(np.diff(wide[order])) + 1)
        batches = [run[span] for run in runs for span in spans(len(run), _PAIRS_PER_BATCH)]
        # Cheap and costly batches are mixed, so that progress predicts the time left.
        batches = [batches[k] for k in np.random.default_rng(0).permutation(len(batches))]
        solved = in_threads(
            lambda at: self._batch(wide[at[0]], narrow[at]), batches, threads, ahead=len(batches)
        )
        out = np.empty(len(order))
        for costs, at in zip(
            tracked(solved, list(map(len, batches)), "pairs"), batches, strict=True
        ):
            out[at] = costs
        return out

    def _batch(self, wide: int, partners: np.ndarray) -> np.ndarray:
        costs, errors = self._solve(wide, partners, np.int32)
        if (unsure := errors > TOLERANCE * costs).any():
            costs[unsure], errors = self._solve(wide, partners[unsure], np.int64)
            if np.isinf(errors).any():
                raise RuntimeError(f"transport reached its pivot limit on gene {wide}")
        return costs

    def _solve(self, wide: int, partners: np.ndarray, dtype: type) -> np.ndarray:
        workspaces, locations = vars(self._workspaces), len(self._cost)
        if dtype.__name__ not in workspaces:
            table = padded(locations * (int(self._sizes.max()) + LANES), dtype)
            workspaces[dtype.__name__] = empty_tree(locations, dtype), table
        mass = self.mass
        problem = mass.indptr, mass.indices, mass.data, self._cost, self._largest
        return solve_batch(
            *problem, int(wide), partners, PRECISIONS[dtype], *workspaces[dtype.__name__]
        )


def distance_matrix(wanted: np.ndarray, pairs: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The symmetric matrix of the costs of the `wanted` pairs, with a zero diagonal and NaN elsewhere."""
    matrix = np.full(wanted.shape, np.nan)
    np.fill_diagonal(matrix, 0)
    matrix[pairs[:, 0], pairs[:, 1]] = matrix[pairs[:, 1], pairs[:, 0]] = costs
    if missing := np.count_nonzero(np.isnan(matrix) & wanted):
        raise ValueError(f"{missing // 2:,} pairs of genes have no distance")
    return matrix


def transport_distances(expression: Any, cost: Any, *, threads: int | None = None) -> np.ndarray:
    """Exact optimal-transport (earth mover's) distances between all pairs of genes.

    For genes a and b, over plans T >= 0 whose rows sum to a and whose columns sum to b:

        distance = min over T of sum(T * cost)

    Parameters
    ----------
    expression : shape (n_genes, n_locations)
        Dense or sparse, non-negative. Each gene is scaled to sum 1.
    cost : shape (n_locations, n_locations)
        Symmetric and non-negative.
    threads
        How many threads to use; by default, all cores. Results do not depend on it.

    Returns
    -------
    ndarray, shape (n_genes, n_genes)
        With a zero diagonal, each within a relative 1e-5 of the optimum.
    """
    transport = Transport(expression, cost)
    everything = np.ones((transport.genes, transport.genes), bool)
    return distance_matrix(everything, *transport.solve(everything, threads))
