"""What only large samples reach, forced on small ones."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist, pdist

import localgenes as lg
from localgenes.benchmark.atlas import simulated_atlas
from localgenes.benchmark.plain import mixing_time, sparse_lmd_profiles
from localgenes.graph import chebyshev
from localgenes.graph.build import knn_graph
from localgenes.graph.diffusion_map import diffusion_map
from localgenes.graph.metacells import assign_metacells, mean_hops
from localgenes.graph.neighbors import nearest_neighbors
from localgenes.markers import score
from localgenes.numerics import matrices, products, slices


@pytest.fixture(scope="module")
def atlas(blood_counts):
    return lg.preprocess(simulated_atlas(blood_counts, 6000))


def test_an_atlas_keeps_the_depth_the_means_and_the_markers_of_its_source(
    blood_counts, blood, atlas
):
    real, made = blood_counts.X, atlas.layers["counts"]
    assert np.median(made.sum(axis=1).A1) == pytest.approx(np.median(real.sum(axis=1).A1), rel=0.03)
    assert np.corrcoef(np.log(real.mean(axis=0).A1), np.log(made.mean(axis=0).A1))[0, 1] > 0.95
    assert len(np.unique(atlas.obsm["X_pca"], axis=0)) == 6000
    top = (lg.lmd(adata, permutations=0).index[:100] for adata in (blood, atlas))
    assert len(pd.Index.intersection(*top)) > 50


def test_lmd_equals_plain_products_and_stops_where_a_tighter_eigensolve_does(atlas):
    graph = lg.cell_graph(atlas)
    profiles = lg.lmd_with_profiles(atlas, graph=graph, permutations=0).profiles.iloc[::60]
    plain = sparse_lmd_profiles(graph, atlas[:, profiles.index].X.toarray(), 9)
    np.testing.assert_allclose(profiles.iloc[:, :9], plain, atol=5e-5)
    assert profiles.columns[-1] == mixing_time(graph, None)


def test_lmd_is_the_same_when_genes_are_held_a_part_at_a_time_and_rows_are_shared(
    blood, monkeypatch
):
    whole = lg.lmd(blood, threads=1)
    monkeypatch.setattr(score, "_ENTRIES_PER_PASS", 20_000)
    monkeypatch.setattr(chebyshev, "_ENTRIES_PER_THREAD", 1000)
    pd.testing.assert_frame_equal(lg.lmd(blood, threads=12), whole, check_exact=True)


@given(st.integers(0, 99), st.integers(1, 60), st.integers(1, 40), st.integers(1, 70))
def test_threaded_sparse_operations_equal_scipys(seed, cells, genes, width):
    rng = np.random.default_rng(seed)
    matrix = sparse.random(cells, genes, 0.3, "csr", np.float32, rng)
    chosen, dense = rng.permutation(genes)[: 1 + genes // 2], rng.normal(size=(genes, width))
    with pytest.MonkeyPatch.context() as patch:
        for module in (matrices, slices):
            patch.setattr(module, "ENTRIES_PER_PART", 30)
        for part in (slices.gene_columns, slices.some_genes):
            np.testing.assert_array_equal(
                part(matrix, chosen, 2).toarray(), matrix.toarray()[:, chosen]
            )
        np.testing.assert_allclose(
            products.gram_times(matrix, dense, 2), matrix.T @ (matrix @ dense), atol=1e-4
        )
        np.testing.assert_allclose(
            products.times_dense(matrix, dense, 2), matrix @ dense, atol=1e-5
        )
        np.testing.assert_allclose(
            matrices.gene_sums(matrix, threads=2).values, matrix.sum(axis=0).A1, atol=1e-5
        )
        np.testing.assert_allclose(
            matrices.cell_totals(matrix, 2), matrix.sum(axis=1).A1, atol=1e-5
        )


def test_kernels_reach_entries_past_two_to_the_31(tmp_path, blood):
    small, offset = blood.X[:50], 2**31 + 5

    def far(values, name):
        """The values at the end of a file with holes, which takes no room."""
        array = np.memmap(tmp_path / name, values.dtype, "w+", shape=offset + len(values))
        array[offset:] = values
        return np.asarray(array)

    matrix = small.copy()
    matrix.data, matrix.indices = (
        far(small.data, "values"),
        far(small.indices.astype(np.int64), "genes"),
    )
    matrix.indptr = small.indptr.astype(np.int64) + offset
    dense, genes = np.random.default_rng(0).normal(size=(small.shape[1], 3)), np.arange(0, 700, 7)
    np.testing.assert_array_equal(matrices.cell_totals(matrix), matrices.cell_totals(small))
    np.testing.assert_array_equal(
        products.times_dense(matrix, dense, 1), products.times_dense(small, dense, 1)
    )
    np.testing.assert_allclose(
        products.gram_times(matrix, dense, 1), products.gram_times(small, dense, 1), atol=0.05
    )
    for part in (slices.gene_columns, slices.some_genes):
        assert (part(matrix, genes, 1) != small[:, genes]).nnz == 0


def test_wide_indices_give_the_same_results(blood_counts, blood, monkeypatch):
    """SciPy narrows indices wherever they fit, unless it is made to choose as for a huge matrix."""
    markers = lg.lmd(blood)
    modules = lg.find_modules(blood, markers)
    activity = lg.module_activity(blood, modules)
    monkeypatch.setattr(sparse.csr_matrix, "_get_index_dtype", lambda *_, **__: np.int64)
    monkeypatch.setattr(sparse.csc_matrix, "_get_index_dtype", lambda *_, **__: np.int64)
    wide = lg.preprocess(blood_counts)
    assert wide.X.indices.dtype == np.int64
    pd.testing.assert_frame_equal(lg.lmd(wide), markers)
    pd.testing.assert_frame_equal(lg.find_modules(wide, markers), modules)
    pd.testing.assert_frame_equal(lg.module_activity(wide, modules), activity)


def test_preprocess_shares_memory_only_if_asked(blood_counts, blood):
    shared = lg.preprocess(blood_counts, copy=False)
    np.testing.assert_array_equal(shared.obsm["X_pca"], blood.obsm["X_pca"])
    for adata, expected in ((shared, True), (blood, False)):
        assert np.shares_memory(adata.layers["counts"].data, blood_counts.X.data) == expected
        assert np.shares_memory(adata.X.indices, adata.layers["counts"].indices) == expected


@given(st.integers(0, 99), st.integers(20, 500))
def test_neighbours_of_some_cells_among_others_are_exact(seed, cells):
    rng = np.random.default_rng(seed)
    points, (of, among) = (
        rng.normal(size=(cells, 3)),
        rng.permuted([np.arange(cells) % 2 == 0] * 2, axis=1),
    )
    distances = np.where(among & ~np.eye(cells, dtype=bool), cdist(points, points), np.inf)
    found = nearest_neighbors(points, 3, of=of, among=among).cell
    np.testing.assert_array_equal(found[of], distances.argsort(axis=1)[of, :3])
    assert (found[~of] == -1).all()


def test_landmarks_and_sampled_paths_keep_the_cost_between_metacells(atlas):
    points = atlas.obsm["X_pca"][:, :10]
    whole, partial = (diffusion_map(points, 10, 9, most_landmarks=count) for count in (6000, 2000))
    assert np.corrcoef(pdist(whole[::5]), pdist(partial[::5]))[0, 1] > 0.9
    graph, labels = knn_graph(whole, 10, None), assign_metacells(whole, 100, seed=0)
    exact = mean_hops(graph, labels, None)
    sampled = mean_hops(graph, labels, None, most_origins=2400)
    assert 0 < np.median(abs(sampled[exact > 0] / exact[exact > 0] - 1)) < 0.01
    assert (
        np.corrcoef(exact.ravel(), mean_hops(knn_graph(partial, 10, None), labels, None).ravel())[
            0, 1
        ]
        > 0.9
    )
