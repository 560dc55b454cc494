"""One gene against many: real masses and costs in, the integer solver's answers out."""

from typing import NamedTuple

import numpy as np
from numba import njit

from localgenes.numerics.compiled import kernel
from localgenes.numerics.simd import LANES
from localgenes.transport.simplex import Tree, solve


class Precision(NamedTuple):
    """How masses and costs become integers."""

    total_mass: int
    largest_cost: int
    spacing: int  # between masses; above 1, the gaps hold a perturbation that forbids cycling
    pivots_per_node: int


# 32 bits are twice as fast. A pair whose error they cannot bound is solved again in 64.
PRECISIONS: dict[type, Precision] = {
    np.int32: Precision(2**31 - 1, 2**24, 1, 100),
    np.int64: Precision(2**46, 2**56, 2**16, 10_000),
}


@njit(inline="always")
def _quantize(mass: np.ndarray, precision: Precision, out: np.ndarray) -> float:
    """Round the running sum, so that the total is exact. Returns the mass that this moves."""
    running, given, error = 0.0, 0, 0.0
    for k in range(len(mass)):
        running += mass[k]
        upto = min(round(running * precision.total_mass), precision.total_mass)
        share = (upto if k < len(mass) - 1 else precision.total_mass) - given
        out[k] = share * precision.spacing
        given += share
        error += abs(share / precision.total_mass - mass[k])
    return error / 2


@kernel
def solve_batch(
    starts: np.ndarray,
    locations: np.ndarray,
    mass: np.ndarray,
    cost: np.ndarray,
    largest: float,
    wide: int,
    partners: np.ndarray,
    precision: Precision,
    tree: Tree,
    table: np.ndarray,
) -> np.ndarray:
    """The cost between gene `wide` and each partner, and a bound on its error: (2, partners)."""
    columns = locations[starts[wide] : starts[wide + 1]]
    sinks = len(columns)
    width = -(-sinks // LANES) * LANES
    demand = np.empty(sinks, table.dtype)
    demand_error = _quantize(mass[starts[wide] : starts[wide + 1]], precision, demand)
    scale = precision.largest_cost / largest
    # The partners share one table of costs to the wide gene's locations, filled as needed.
    table_row, filled = np.full(len(cost), -1), 0
    rows = np.empty(len(cost), np.int64)
    out = np.empty((2, len(partners)))
    for pair, gene in enumerate(partners):
        origins = locations[starts[gene] : starts[gene + 1]]
        sources = len(origins)
        for i, origin in enumerate(origins):
            if table_row[origin] < 0:
                table_row[origin] = filled
                row = table[filled * width : (filled + 1) * width]
                for j in range(sinks):
                    row[j] = cost[origin, columns[j]] * scale + 0.5
                row[sinks:] = 32 * precision.largest_cost
                filled += 1
            rows[i] = table_row[origin]
        for j in range(sinks):
            tree.mass[j] = demand[j]
        error = _quantize(mass[starts[gene] : starts[gene + 1]], precision, tree.mass[width:])
        if precision.spacing > 1:
            for i in range(sources):
                tree.mass[width + i] += 1
            tree.mass[sinks - 1] += sources
        limit = precision.pivots_per_node * (sources + sinks)
        solved = solve(tree, table, rows[:sources], sinks, width, limit)
        paid = 0.0
        for edge in range(sources + sinks - 1):
            flow = (tree.flow[edge] + precision.spacing // 2) // precision.spacing
            paid += flow * cost[origins[tree.source[edge]], columns[tree.sink[edge]]]
        out[0, pair] = paid / precision.total_mass
        error += demand_error + 1 / precision.largest_cost
        out[1, pair] = error * largest if solved else np.inf
    return out
