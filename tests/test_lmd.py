import numpy as np
import pandas as pd
import pytest
from helpers import named
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import spearmanr

import localgenes as lg
from localgenes.benchmark.plain import dense_lmd_profiles
from localgenes.graph.build import knn_graph
from localgenes.markers.score import score_any_values

SETS = ["baron_mouse", "pbmc4k_half", "mixology_cell_lines"]


@pytest.fixture(scope="module", params=SETS)
def real(data, request):
    return lg.preprocess(
        lg.read(data / f"data/{request.param}.h5ad")
    ), data / "reference/lmd" / request.param


def with_stored_pcs(adata, folder):
    adata = adata.copy()
    adata.obsm["X_pca"] = np.load(folder / "preprocess.npz")["pcs"]
    return adata


def assert_matches(markers, theirs):
    assert markers.profiles.columns[-1] == theirs["last_time"]
    np.testing.assert_allclose(
        markers.genes["score"][theirs["genes"]], theirs["lmd_score"], 0, 1e-3
    )
    assert markers.genes["selected"].sum() == pytest.approx(theirs["knee_index"] + 1, rel=0.01)
    assert set(markers.genes.index) == set(theirs["genes"])


def test_scores_from_the_stored_components_equal_the_authors(real):
    markers = lg.lmd_with_profiles(with_stored_pcs(*real), permutations=0, max_share=0.5)
    assert_matches(markers, np.load(real[1] / "scores.npz"))


def test_snn_scores_equal_the_authors(data):
    folder = data / "reference/lmd/baron_mouse"
    theirs = np.load(folder / "snn.npz")
    adata = with_stored_pcs(lg.preprocess(lg.read(data / "data/baron_mouse.h5ad")), folder)
    graph = lg.cell_graph(adata, kind="snn")
    assert_matches(
        lg.lmd_with_profiles(adata[:, theirs["genes"]], graph=graph, permutations=0), theirs
    )


def test_scores_from_counts_rank_genes_as_the_authors_do(real):
    theirs = np.load(real[1] / "scores.npz")
    ours = lg.lmd(real[0], permutations=0)["score"][theirs["genes"]]
    assert spearmanr(ours, theirs["lmd_score"]).statistic > 0.99


def cloud(cells, dimensions=5, seed=0):
    return np.random.default_rng(seed).normal(size=(cells, dimensions))


def knn(points, neighbors=5):
    return knn_graph(points, neighbors, 1)


def ring(cells, loop):
    step = sparse.csr_matrix(np.roll(np.eye(cells), 1, axis=1))
    return step + step.T + loop * sparse.identity(cells)


def random_edges(cells):
    edges = sparse.random(cells, cells, 6 / cells, rng=0) > 0
    return (edges + edges.T + (ring(cells, 1) > 0)).astype(float)


AWKWARD = {
    "long chain": lambda: sparse.diags([1.0, 1.0, 1.0], [-1, 0, 1], (900, 900)),
    "many tiny components": lambda: knn(100 * cloud(220).repeat(3, axis=0) + cloud(660, seed=1), 2),
    "duplicated cells": lambda: knn(cloud(60).repeat(9, axis=0)),
    "two halves on one edge": lambda: knn(np.vstack([cloud(350), cloud(350, seed=1) + 50])),
    "30 cells": lambda: knn(cloud(30)),
    "just more cells than eigenpairs": lambda: knn(cloud(131)),
    "complete": lambda: np.ones((200, 200)),
    "repeated eigenvalues": lambda: sparse.kron(ring(20, 1), ring(20, 1)),
    "nearly bipartite": lambda: ring(300, 1e-3),
    "no structure": lambda: random_edges(900),
    "a bridge of tiny weight": lambda: (
        sparse.block_diag([knn(cloud(200))] * 2) + 1e-5 * ring(400, 0)
    ),
    "a hub": lambda: sparse.bmat(
        [[np.ones((1, 1)), np.ones((1, 300))], [np.ones((300, 1)), np.eye(300)]]
    ),
}


def assert_equals_dense(graph, seed=0):
    graph, rng = sparse.csr_matrix(graph), np.random.default_rng(seed)
    cells = graph.shape[0]
    scattered = rng.random((cells, 25)) < np.geomspace(1 / cells, 0.9, 25)
    starts, sizes = rng.integers(cells, size=25), np.geomspace(1, cells / 2, 25)
    runs = (np.arange(cells)[:, None] - starts) % cells < sizes
    adata = named(sparse.csr_matrix(np.hstack([scattered, runs]) * rng.lognormal(size=(cells, 50))))
    markers = score_any_values(adata, graph=graph, min_cells=0, max_share=1, permutations=0)
    expected = dense_lmd_profiles(graph, adata[:, markers.genes.index].X)
    assert list(markers.profiles) == [2 ** (k + 1) for k in range(expected.shape[1])]
    np.testing.assert_allclose(markers.profiles, expected, rtol=0, atol=3e-4)
    np.testing.assert_allclose(markers.genes["score"], expected.sum(axis=1), rtol=0, atol=1e-3)


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_graphs_equal_the_dense_formula(name):
    assert_equals_dense(AWKWARD[name]())


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(20, 450), st.integers(1, 25), st.integers(1, 15))
def test_random_graphs_equal_the_dense_formula(seed, cells, dimensions, neighbors):
    assert_equals_dense(knn(cloud(cells, dimensions, seed), neighbors), seed)


def test_table_is_ranked_and_led_by_known_markers(blood):
    markers = lg.lmd(blood, permutations=0)
    assert list(markers) == ["score", "rank", "selected", "n_cells", "housekeeping"]
    assert markers["score"].is_monotonic_increasing
    assert list(markers["rank"]) == list(range(1, len(markers) + 1))
    detected = (blood.to_df() > 0).sum()
    assert markers["n_cells"].to_dict() == detected[detected > 10].to_dict()
    assert markers.loc[["CD79A", "MS4A1", "FCGR3A"], "selected"].all()


def test_bounds_can_be_included(blood):
    adata = blood[:, :4].copy()
    adata.X = sparse.csr_matrix(np.arange(700)[:, None] < [10, 11, 349, 350]) * np.log(2)
    assert sorted(lg.lmd(adata, permutations=0, max_share=0.5)["n_cells"]) == [11, 349]
    assert sorted(lg.lmd(adata, permutations=0, max_share=0.5, include_bounds=True)["n_cells"]) == [
        10,
        11,
        349,
        350,
    ]


def test_results_do_not_depend_on_threads(blood_counts):
    one, three = (lg.lmd(lg.preprocess(blood_counts, threads=n), threads=n) for n in (1, 3))
    pd.testing.assert_frame_equal(one, three, check_exact=True)


def test_no_gene_to_score_and_unknown_settings_are_errors(blood):
    with pytest.raises(lg.InputError, match="too few cells or genes"):
        lg.lmd(blood[:21], max_share=0.5)
    with pytest.raises(lg.InputError, match="Did you mean 'min_cells'"):
        lg.lmd(blood, min_cell=3)
