import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, squareform

import localgenes as lg
from localgenes.benchmark.plain import pot_distances
from localgenes.settings import CellCostSettings
from localgenes.transport import batch
from localgenes.transport.approximate import approximate_distances
from localgenes.transport.cost import cell_cost
from localgenes.transport.pairs import Transport


def assert_equals_pot(expression, cost):
    pairs = itertools.combinations(range(len(expression)), 2)
    ours = squareform(lg.transport_distances(expression, cost))
    np.testing.assert_allclose(ours, pot_distances(expression, cost, pairs), rtol=1e-5, atol=1e-13)


def awkward_genes(rng, locations):
    """Random, identical, nearly identical, one-cell, uniform and very uneven genes."""
    random = rng.random((5, locations)) * (rng.random((5, locations)) < rng.random((5, 1)))
    random[:, 0] += 0.1
    nearly = random[0] * (1 + 1e-4 * rng.random(locations))
    one_cell = np.eye(locations)[rng.integers(locations, size=2)]
    halves = np.arange(locations) % 2
    uneven = 10 ** rng.uniform(-9, 0, locations)
    return np.vstack(
        [random, random[0], nearly, one_cell, np.ones(locations), halves, 1 - halves, uneven]
    )


def symmetric(matrix):
    return np.triu(matrix) + np.triu(matrix, 1).T


COSTS = {
    "euclidean": lambda rng, n: cdist(*[rng.normal(size=(n, 3))] * 2),
    "hops on a line": lambda rng, n: abs(np.arange(n) - np.arange(n)[:, None]).astype(float),
    "heavily tied": lambda rng, n: symmetric(rng.integers(1, 3, (n, n))) * (1 - np.eye(n)),
    "all equal": lambda rng, n: np.ones((n, n)),
    "all zero": lambda rng, n: np.zeros((n, n)),
    "no metric": lambda rng, n: symmetric(rng.random((n, n))),
    "eight orders of magnitude": lambda rng, n: symmetric(10 ** rng.uniform(-4, 4, (n, n))),
}


@pytest.mark.parametrize("cost", COSTS)
@given(seed=st.integers(0, 10**6), locations=st.integers(2, 100))
def test_equals_pot(cost, seed, locations):
    rng = np.random.default_rng(seed)
    assert_equals_pot(awkward_genes(rng, locations), COSTS[cost](rng, locations))


def test_a_large_degenerate_assignment_equals_pot():
    rng = np.random.default_rng(0)
    halves = np.arange(1200) % 2
    assert_equals_pot(
        np.vstack([halves, 1 - halves, np.ones(1200)]), COSTS["heavily tied"](rng, 1200)
    )


@pytest.mark.parametrize("name", ["pbmcpair_pbmc3k", "pbmcpair_pbmc4k_half"])
def test_equals_the_stored_exact_pairs(data, name):
    problem, theirs = (
        np.load(data / f"reference/{kind}/{name}.npz") for kind in ("ot_inputs", "ot_pairs")
    )
    ours = Transport(problem["expression"], problem["cost"]).distances(theirs["pairs"])
    np.testing.assert_allclose(ours, theirs["emd_exact"], rtol=1e-5)


@pytest.mark.parametrize("condition", ["ctrl", "stim"])
def test_equals_the_authors_distances(data, condition):
    folder = data / "reference/dicolo/kang"
    cost = np.load(data / f"reference/ot_inputs/kang_{condition}.npz")["cost"]
    ours = lg.transport_distances(np.load(folder / f"cells_{condition}.npz")["expression"], cost)
    np.testing.assert_allclose(
        squareform(ours), np.load(folder / f"emd_{condition}.npz")["emd_authors"], 1e-5
    )


@pytest.mark.parametrize("shards", [1, 3, 40])
def test_shards_hold_each_pair_once_and_change_no_bit(shards):
    rng = np.random.default_rng(0)
    expression, cost = awkward_genes(rng, 50), COSTS["euclidean"](rng, 50)
    whole, transport = (
        lg.transport_distances(expression, cost, threads=1),
        Transport(expression, cost),
    )
    parts = [transport.pairs(np.ones((13, 13), bool), shard, shards) for shard in range(shards)]
    assert sorted(map(sorted, np.vstack(parts).tolist())) == list(
        map(list, itertools.combinations(range(13), 2))
    )
    for pairs in parts:
        np.testing.assert_array_equal(transport.distances(pairs, 3), whole[tuple(pairs.T)])


def test_the_pivot_limit_is_an_error_and_never_a_result(monkeypatch):
    for dtype, precision in list(batch.PRECISIONS.items()):
        monkeypatch.setitem(batch.PRECISIONS, dtype, precision._replace(pivots_per_node=0))
    with pytest.raises(RuntimeError, match="pivot limit"):
        lg.transport_distances(np.ones((2, 3)), np.ones((3, 3)))


@pytest.mark.parametrize(
    ("expression", "cost", "message"),
    [
        ([[1, -1], [1, 1]], np.ones((2, 2)), "negative"),
        ([[1, np.nan], [1, 1]], np.ones((2, 2)), "non-finite"),
        ([[0, 0], [1, 1]], np.ones((2, 2)), "empty for 1 of 2 genes"),
        ([[1, 0], [1, 1]], np.ones((3, 3)), "has shape"),
        ([[1, 0], [1, 1]], [[0, np.inf], [np.inf, 0]], "non-finite"),
        ([[1, 0], [1, 1]], [[0, 1], [2, 0]], "not symmetric"),
        (np.ones((10_001, 2)), np.ones((2, 2)), "up to 10,000 genes"),
    ],
)
def test_bad_problems_are_refused(expression, cost, message):
    with pytest.raises(lg.InputError, match=message):
        lg.transport_distances(expression, cost)


def test_estimated_distances_are_close_and_report_their_error(blood):
    _, cost = cell_cost(blood, CellCostSettings())
    expression = blood[:, lg.lmd(blood, permutations=0).index[:150]].X.T.tocsr()
    distances, errors = approximate_distances(expression, cost)
    pairs = np.triu_indices(150, 1)
    true_errors = abs(distances[pairs] / lg.transport_distances(expression, cost)[pairs] - 1)
    assert np.median(true_errors) < 0.08
    assert np.median(errors) == pytest.approx(np.median(true_errors), abs=0.025)
