import numpy as np
import pytest
import scanpy
from helpers import jaccard, named
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import localgenes as lg
from localgenes.numerics.knee import knee_index


def test_expression_is_log_of_counts_per_ten_thousand(blood_counts, blood):
    counts = blood_counts.X.toarray().astype(float)
    expected = np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(blood.X.toarray(), expected, rtol=1e-6)
    np.testing.assert_array_equal(blood.layers["counts"].toarray(), counts)


def test_variance_equals_scanpys_seurat_v3(blood_counts, blood):
    theirs = scanpy.pp.highly_variable_genes(blood_counts, flavor="seurat_v3", inplace=False)
    np.testing.assert_allclose(blood.var["variance_standardized"], theirs["variances_norm"], 1e-5)


def test_pca_equals_dense_svd_of_capped_z_scores(blood_counts):
    adata = lg.preprocess(blood_counts, variable_genes=300, pcs=8)
    values = adata.X[:, adata.var["highly_variable"].to_numpy()].toarray().astype(float)
    z = (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)
    assert z.shape[1] == 300
    assert z.max() > 10
    left, singular, _ = np.linalg.svd(np.minimum(z, 10), full_matrices=False)
    np.testing.assert_allclose(abs(adata.obsm["X_pca"]), abs(left * singular)[:, :8], atol=1e-5)


@pytest.mark.parametrize("name", ["baron_mouse", "pbmc4k_half", "mixology_cell_lines"])
def test_variable_genes_and_components_agree_with_seurat(data, name):
    adata = lg.preprocess(lg.read(data / f"data/{name}.h5ad"))
    seurat = np.load(data / f"reference/lmd/{name}/preprocess.npz")
    assert jaccard(adata.var_names[adata.var["highly_variable"]], seurat["hvg"]) > 0.998
    np.testing.assert_allclose(adata.uns["pca"]["variance"] ** 0.5, seurat["pc_stdev"], rtol=2e-3)


def test_elbow_finds_the_number_of_planted_dimensions():
    rng = np.random.default_rng(0)
    programs = rng.lognormal(0, 1, (6, 300))
    raw = named(rng.poisson(programs[rng.integers(6, size=600)]).astype(float))
    # Six groups span five dimensions, and the knee is the first one after them.
    assert lg.preprocess(raw, pcs="elbow").obsm["X_pca"].shape[1] == 6


def test_qc_drops_exactly_the_cells_outside_the_limits(blood_counts):
    raw = blood_counts.copy()
    raw.var_names = ["mt-Co1", "MT-ND1", *raw.var_names[2:]]
    counts = raw.X.toarray()
    detected, mito = (
        (counts > 0).sum(axis=1),
        counts[:, raw.var_names.str.match("(mt|MT)-")].sum(axis=1) / counts.sum(axis=1),
    )
    limits = (detected >= 220, detected <= 290, mito <= 0.002)
    assert not any(limit.all() for limit in limits)
    adata = lg.preprocess(raw, min_genes=220, max_genes=290, max_mito_share=0.002)
    assert list(adata.obs_names) == list(raw.obs_names[np.all(limits, axis=0)])


def test_input_is_unchanged_and_its_embeddings_carry_over(blood_counts):
    raw = blood_counts.copy()
    raw.obsm["X_pca"] = np.arange(1400.0).reshape(700, 2)
    adata = lg.preprocess(raw)
    adata.layers["counts"].data[:] = 0
    assert (raw.X != blood_counts.X).nnz == 0
    assert list(raw.var) == []
    np.testing.assert_array_equal(adata.obsm["X_pca_input"], raw.obsm["X_pca"])


def test_subsets_by_label_and_by_marker(blood_counts, blood):
    by_label = lg.subset_cells(blood_counts, column="cell_type", values=["CD19+ B", "CD34+"])
    assert set(by_label.obs["cell_type"]) == {"CD19+ B", "CD34+"}
    assert by_label.n_obs == blood.obs["cell_type"].isin(["CD19+ B", "CD34+"]).sum()
    by_marker = lg.subset_cells(blood_counts, gene="CD3D", above=3.5)
    assert list(by_marker.obs_names) == list(blood.obs_names[blood.to_df()["CD3D"] > 3.5])
    with pytest.raises(lg.InputError, match=r"Did you mean 'CD19\+ B'"):
        lg.subset_cells(blood_counts, column="cell_type", values=["CD19 B"])


def test_pooling_aligns_genes_and_keeps_repeated_barcodes_apart(blood_counts):
    pooled = lg.pool({"a": blood_counts[:30], "b": blood_counts[:30, :4:-1]})
    assert pooled.obs_names.is_unique
    expected = blood_counts[:30, pooled.var_names].X.toarray()
    listed = np.arange(765) > 4
    np.testing.assert_array_equal(pooled.X.toarray(), np.vstack([expected, expected * listed]))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: x - 1, "negative"),
        (lambda x: np.where(x == 2, np.nan, x), "non-finite"),
        (lambda x: np.where(x == 2, np.inf, x), "non-finite"),
        (lambda x: x * 0, "empty"),
        (lambda x: x[:0], "empty"),
        (lambda x: x[:5], "too few cells"),
        (lambda x: x[:, :3], "too few genes"),
    ],
)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_bad_matrices_are_refused(blood_counts, spoil, message, form):
    with pytest.raises(lg.InputError, match=message):
        lg.preprocess(named(form(spoil(blood_counts.X.toarray()))))


@given(st.lists(st.integers(0, 1000), min_size=2, max_size=40))
def test_knee_is_the_first_point_farthest_from_the_chord(values):
    values, last = sorted(values), len(values) - 1
    cross = [
        abs(last * (v - values[0]) - i * (values[-1] - values[0])) for i, v in enumerate(values)
    ]
    assert knee_index(np.array(values, float)) == cross.index(max(cross))
