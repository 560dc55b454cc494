import numpy as np
import pytest
from helpers import edge_set, named, pair_set
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree, shortest_path
from scipy.spatial.distance import cdist, pdist
from sklearn.manifold import trustworthiness

import localgenes as lg
from localgenes.graph.build import knn_graph
from localgenes.graph.diffusion_map import diffusion_map
from localgenes.graph.join import bridges
from localgenes.graph.metacells import assign_metacells, mean_hops
from localgenes.graph.neighbors import nearest_neighbors

seeds = st.integers(0, 10**6)


def at(points):
    return named(sparse.csr_matrix((len(points), 1)), obsm={"X_pca": points})


@given(seeds, st.integers(12, 700), st.integers(1, 12), st.booleans())
def test_neighbours_equal_brute_force_with_ties_in_cell_order(seed, cells, dimensions, tied):
    points = np.random.default_rng(seed).normal(size=(cells, dimensions))
    points = np.round(points) if tied else points
    distances = cdist(points, points)
    np.fill_diagonal(distances, np.inf)
    found = nearest_neighbors(points, 7)
    np.testing.assert_array_equal(found.cell, np.argsort(distances, kind="stable")[:, :7])
    np.testing.assert_allclose(found.distance, np.sort(distances)[:, :7], atol=1e-12)


@given(seeds, st.integers(2, 40))
def test_bridges_are_a_minimum_spanning_tree_of_the_components(seed, count):
    rng = np.random.default_rng(seed)
    points, group = rng.normal(size=(300, 3)), np.arange(300) % count
    graph = sparse.csr_matrix(group[:, None] == group)
    distances = cdist(points, points)
    between = [
        [distances[group == a][:, group == b].min() for a in range(count)] for b in range(count)
    ]
    edges = bridges(graph, points, 1)
    assert len(edges) == count - 1
    assert distances[tuple(edges.T)].sum() == pytest.approx(minimum_spanning_tree(between).sum())


@pytest.mark.parametrize("kind", ["knn", "snn", "gaussian", "precomputed"])
def test_every_graph_is_symmetric_and_in_one_piece(kind):
    points = (
        np.random.default_rng(0).normal(size=(120, 3)) + 100 * np.arange(12).repeat(10)[:, None]
    )
    points[:8] = points[0]
    adata = at(points)
    adata.obsp["connectivities"] = sparse.csr_matrix(np.triu(cdist(points, points) < 2, 1) * 0.5)
    graph = lg.cell_graph(adata, kind=kind)
    assert connected_components(graph)[0] == 1
    assert abs(graph - graph.T).max() == 0
    assert graph.diagonal().min() > 0


@pytest.mark.parametrize("name", ["baron_mouse", "pbmc4k_half", "mixology_cell_lines"])
def test_knn_edges_equal_the_authors(data, name):
    folder = data / "reference/lmd" / name
    graph = lg.cell_graph(at(np.load(folder / "preprocess.npz")["pcs"]))
    assert edge_set(graph) == pair_set(np.load(folder / "graph.npz")["edges"])
    assert set(graph.data) == {1}


@pytest.mark.parametrize(("kind", "added"), [("snn", 0), ("gaussian", 1)])
def test_weighted_edges_equal_the_authors(data, kind, added):
    folder = data / "reference/lmd/baron_mouse"
    graph = lg.cell_graph(at(np.load(folder / "preprocess.npz")["pcs"]), kind=kind)
    theirs = np.load(folder / f"{kind}.npz")
    np.testing.assert_allclose(graph[tuple(theirs["edges"].T)].A1, theirs["weights"], rtol=1e-9)
    # The authors leave the Gaussian graph in two pieces.
    joins = edge_set(graph) - pair_set(theirs["edges"])
    assert [graph[edge] for edge in joins] == pytest.approx([np.median(theirs["weights"])] * added)


def dense_diffusion_map(points):
    distances = cdist(points, points)
    kernel = np.exp(-((distances / np.sort(distances)[:, 9:10]) ** 2))
    kernel = (kernel + kernel.T) / 2
    scale = kernel.sum(axis=1) ** -0.5
    values, vectors = np.linalg.eigh(kernel * scale * scale[:, None])
    return (values * vectors * scale[:, None])[:, -2:-12:-1]


@pytest.mark.parametrize("cells", [25, 700])
def test_diffusion_map_equals_the_dense_formula(blood, cells):
    points = blood.obsm["X_pca"][:cells, :10]
    ours = diffusion_map(points, 10, 9)
    np.testing.assert_allclose(pdist(ours), pdist(dense_diffusion_map(points)), atol=1e-6)


def test_thinned_diffusion_map_stays_close_to_the_dense_formula(data):
    points = lg.preprocess(lg.read(data / "data/pbmc3k.h5ad")).obsm["X_pca"][:, :10]
    ours, exact = pdist(diffusion_map(points, 10, 9, entries=1)), pdist(dense_diffusion_map(points))
    assert np.median(abs(ours / exact - 1)) < 0.01


@pytest.mark.parametrize("condition", ["ctrl", "stim"])
def test_cell_graph_and_cost_equal_the_authors(data, condition):
    theirs = np.load(data / f"reference/dicolo/kang/cells_{condition}.npz")
    graph = knn_graph(diffusion_map(theirs["pcs"], 10, 9), 10, None)
    assert edge_set(graph) == pair_set(theirs["graph_edges"])
    cost = np.load(data / f"reference/ot_inputs/kang_{condition}.npz")["cost"]
    np.testing.assert_allclose(mean_hops(graph, theirs["assignment"], None), cost)


@pytest.mark.parametrize("count", [3, 40, None])
def test_metacell_cost_is_the_mean_of_shortest_paths(blood, count):
    points = blood.obsm["X_pca"][:, :4]
    graph, labels = knn_graph(points, 4, None), assign_metacells(points, count, seed=1)
    means = np.eye(labels.max() + 1)[labels] / np.bincount(labels)
    expected = means.T @ shortest_path(graph, unweighted=True) @ means
    assert len(expected) == (count or 700)
    np.testing.assert_allclose(mean_hops(graph, labels, 2), expected, atol=1e-12)


def test_layout_keeps_neighbourhoods_better_than_two_components(blood):
    points = blood.obsm["X_pca"]
    kept = trustworthiness(points, lg.cell_layout(blood).to_numpy())
    assert kept > max(0.93, trustworthiness(points, points[:, :2]))


def test_missing_or_broken_embeddings_and_graphs_are_refused(blood):
    with pytest.raises(lg.InputError, match=r"no embedding 'X_scVI'.*'X_pca'"):
        lg.cell_graph(blood, embedding="X_scVI")
    with pytest.raises(lg.InputError, match="no graph 'connectivities'"):
        lg.cell_graph(blood, kind="precomputed")
    with pytest.raises(lg.InputError, match="non-finite coordinates for 30 cells"):
        lg.cell_graph(at(np.full((30, 2), np.nan)))
    with pytest.raises(lg.InputError, match="too few cells"):
        lg.cell_graph(blood[:4])
