import numpy as np
import pandas as pd
import pytest
from helpers import named
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist, squareform
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import localgenes as lg
from localgenes.modules.alra import Denoised, choose_rank, low_rank_factors
from localgenes.modules.find import group_genes, jaccard_distances
from localgenes.modules.treecut import cut_tree, members_of
from localgenes.numerics.products import times_dense
from localgenes.preprocessing.pca import principal_components
from localgenes.preprocessing.scores import CYCLE_GENES
from localgenes.settings import ModuleSettings


def partition(groups):
    return {frozenset(group.tolist()) for group in groups}


@pytest.fixture(scope="module", params=["baron_mouse", "pbmc4k_half"])
def real(data, request):
    return lg.preprocess(
        lg.read(data / f"data/{request.param}.h5ad")
    ), data / "reference/lmd_modules" / request.param


def test_tree_cut_equals_r_on_every_case_and_row(data):
    cases = sorted((data / "reference/treecut").glob("*.npz"))
    assert len(cases) == 17
    for path in cases:
        case = dict(np.load(path))
        for key, place_strays in (("labels", True), ("labels_no_pam", False)):
            for size, split, theirs in zip(
                case["min_cluster_size"], case["deep_split"], case[key], strict=True
            ):
                ours = cut_tree(
                    squareform(case["distance"]),
                    min_size=size,
                    deep_split=split,
                    tree=case["linkage"],
                    place_strays=place_strays,
                )
                assert partition(members_of(ours)) == partition(members_of(theirs)), (
                    path.name,
                    key,
                    size,
                    split,
                )


@given(st.integers(0, 10**6), st.lists(st.integers(10, 19), min_size=2, max_size=6))
def test_tree_cut_finds_far_apart_groups(seed, sizes):
    truth = np.arange(len(sizes)).repeat(sizes)
    points = 100 * np.eye(6)[truth] + np.random.default_rng(seed).normal(size=(len(truth), 6))
    assert (
        adjusted_rand_score(truth, cut_tree(cdist(points, points), min_size=10, deep_split=1)) == 1
    )


@pytest.mark.parametrize("deep_split", range(5))
def test_modules_from_the_stored_distances_equal_the_authors(real, deep_split):
    theirs = np.load(real[1] / "modules.npz")
    ours = group_genes(
        squareform(theirs["jaccard"]).astype(float), ModuleSettings(deep_split=deep_split)
    )
    # The authors can make a module of the genes that the cut left unassigned; we never do.
    expected = theirs["modules"][deep_split] * (theirs["cutree_labels"][deep_split] > 0)
    assert partition(ours) == partition(members_of(expected))


def test_modules_from_counts_agree_with_the_authors(real):
    adata, theirs = real[0], np.load(real[1] / "modules.npz")
    ours = lg.find_modules(adata, lg.lmd(adata, permutations=0, max_share=0.5), top=800)["module"]
    assert (
        adjusted_rand_score(ours.reindex(theirs["genes"], fill_value=0), theirs["modules"][1])
        >= 0.7
    )


def test_rank_from_the_stored_singular_values_equals_the_authors(real):
    theirs = np.load(real[1] / "alra.npz")
    assert choose_rank(theirs["singular_values"]) == theirs["rank"]


def test_activity_agrees_with_the_authors(real):
    theirs = np.load(real[1] / "activity.npz")
    ours = lg.module_activity(real[0], pd.DataFrame({"module": theirs["module"]}, theirs["genes"]))
    correlations = ours.reset_index(drop=True).corrwith(
        pd.DataFrame(theirs["activity"], columns=ours.columns)
    )
    assert correlations.median() > 0.9


def test_low_rank_factors_equal_the_dense_svd(blood):
    left, values, right = np.linalg.svd(blood.X.toarray().astype(float), full_matrices=False)
    cells, genes = low_rank_factors(blood.X, 0, 2, rank=5)
    np.testing.assert_allclose(cells @ genes.T, left[:, :5] * values[:5] @ right[:5], atol=2e-3)


def test_alra_equals_its_formula(blood):
    cells, genes = low_rank_factors(blood.X, 0, 1)
    chosen = np.arange(0, 765, 9)
    ours = Denoised(blood.X, chosen).block(slice(None))
    for column, gene in zip(ours.T, chosen, strict=True):
        observed, values = blood.X[:, gene].toarray().ravel(), cells.astype(float) @ genes[gene]
        kept, seen = values > abs(np.quantile(values, 0.001)), observed[observed > 0]
        scaled = (values - values[kept].mean()) / values[kept].std(ddof=1) * seen.std(
            ddof=1
        ) + seen.mean()
        np.testing.assert_allclose(
            column, np.where(kept & (scaled > 0), scaled, observed), atol=1e-3
        )


@given(st.integers(0, 10**6), st.integers(1, 70))
def test_sparse_product_equals_scipys(seed, columns):
    matrix = sparse.random(300, 40, 0.2, "csr", np.float32, rng=seed)
    dense = np.random.default_rng(seed).normal(size=(40, columns))
    np.testing.assert_allclose(times_dense(matrix, dense, 2), matrix @ dense, atol=1e-5)


@pytest.mark.parametrize("resampled", [False, True])
def test_jaccard_distance_equals_its_formula(resampled):
    rng = np.random.default_rng(0)
    values = (rng.random((5000, 12)) * (rng.random((5000, 12)) < 0.3)).astype(np.float32)
    weights = rng.poisson(1, 5000) if resampled else None
    drawn = (values.repeat(weights, axis=0) if resampled else values).astype(float)
    genes = (drawn / drawn.sum(axis=0)).T
    expected = [[1 - p @ q / (p @ p + q @ q - p @ q) for p in genes] for q in genes]
    np.testing.assert_allclose(
        jaccard_distances(values.__getitem__, 5000, 2, weights), expected, atol=1e-5
    )


@pytest.fixture(scope="module")
def programs():
    """Five groups of 120 cells, each with 20 genes of its own, among 300 genes of noise."""
    rng, group = np.random.default_rng(0), np.arange(600) // 120
    own = 0.02 + 2 * (group[:, None] == np.arange(100) // 20)
    adata = lg.preprocess(
        named(
            rng.poisson(np.hstack([own, np.tile(np.geomspace(0.05, 5, 300), (600, 1))])).astype(
                float
            )
        )
    )
    adata.obs["group"] = group.astype(str)
    return adata


@pytest.mark.parametrize("denoise", [True, False])
def test_planted_programs_become_stable_modules_of_their_cells(programs, denoise):
    found = lg.find_modules_in_detail(
        programs, lg.lmd(programs, permutations=0), top=100, denoise=denoise
    )
    truth = [int(gene[1:]) // 20 for gene in found.genes.index]
    assert (len(truth), adjusted_rand_score(truth, found.genes["module"])) == (100, 1)
    assert found.summary["stability"].min() > 0.95
    types = lg.module_cell_types(lg.module_activity(programs, found.genes), programs.obs["group"])
    specific = types[types["specific"]].set_index("module")["label"]
    assert list(specific[found.genes["module"]]) == list(map(str, truth))


def test_modules_of_noise_are_unstable(programs):
    noise = pd.DataFrame({"selected": True}, programs.var_names[130:230])
    found = lg.find_modules_in_detail(
        programs, noise, denoise=False, min_loading=0, deep_split=4, min_size=4
    )
    assert len(found.summary) > 1
    assert found.summary["stability"].min() < 0.5


def test_a_module_is_localized_only_where_its_cells_are(programs):
    sets = {
        "first": programs.var_names[:20],
        "noise": programs.var_names[200:220],
        "absent": ["nowhere"],
    }
    activity = lg.module_activity(programs, sets)
    assert activity["absent"].isna().all()
    table = lg.locate_modules(programs, sets, activity)
    assert table["localized"].to_dict() == {"first": True, "noise": False, "absent": False}
    assert table.loc["first", "active_share"] == pytest.approx(0.2, abs=0.01)
    rest = lg.preprocess(programs[120:])
    assert not lg.locate_modules(rest, sets, lg.module_activity(rest, sets))["localized"].any()
    with pytest.raises(lg.InputError, match="lack most genes of every module"):
        lg.module_activity(programs, {"mouse": ["Cd79a"]})


def test_modules_and_activity_do_not_depend_on_threads(blood):
    markers = lg.lmd(blood, permutations=0)
    one, three = (lg.find_modules_in_detail(blood, markers, threads=n) for n in (1, 3))
    for mine, other in zip(one, three, strict=True):
        pd.testing.assert_frame_equal(mine, other, check_exact=True)
    assert lg.module_activity(blood, one.genes, threads=1).equals(
        lg.module_activity(blood, one.genes, threads=3)
    )


@pytest.mark.parametrize("spell", [str.upper, str.capitalize])
def test_phases_are_called_and_can_be_regressed_out(spell):
    rng, phase = np.random.default_rng(0), np.array(["G1", "S", "G2M"]).repeat(100)
    of_gene = np.array([name for name, genes in CYCLE_GENES.items() for _ in genes] + [""] * 1500)
    rates = rng.lognormal(-0.5, 0.7, len(of_gene)) * np.where(
        of_gene == "", 1, np.where(phase[:, None] == of_gene, 3, 0.2)
    )
    raw = named(rng.poisson(rates).astype(float))
    names = CYCLE_GENES["S"] + CYCLE_GENES["G2M"]
    raw.var_names = [*map(spell, names), *raw.var_names[len(names) :]]
    cycle = lg.cell_cycle(lg.preprocess(raw))
    assert (cycle["phase"] == phase).mean() > 0.97

    def explained(points):
        points = pd.DataFrame(np.asarray(points)[:, :2])
        return (points.groupby(phase).transform("mean").var() / points.var()).max()

    assert explained(cycle[["cycle 1", "cycle 2"]]) > 0.8
    assert explained(lg.preprocess(raw).obsm["X_pca"]) > 0.8
    assert explained(lg.preprocess(raw, regress_cell_cycle=True).obsm["X_pca"]) < 0.1


def test_regression_before_pca_equals_the_dense_formula(blood):
    covariates = np.random.default_rng(0).normal(size=(700, 2)) / 50 + blood.obsm["X_pca"][:, :2]
    design, values = np.column_stack([np.ones(700), covariates]), blood.X.toarray().astype(float)
    residuals = values - design @ np.linalg.lstsq(design, values)[0]
    left, singular, _ = np.linalg.svd(
        np.minimum(residuals / residuals.std(axis=0, ddof=1), 10), full_matrices=False
    )
    ours = principal_components(blood.X, 4, covariates=covariates).coordinates
    np.testing.assert_allclose(abs(ours), abs(left * singular)[:, :4], atol=1e-4)


def test_phases_agree_with_the_authors_cycling_calls(data):
    adata = lg.preprocess(
        lg.split(lg.read(data / "data/vangalen_marrow_aml.h5ad"), "sample")["AML707B-D0"]
    )
    scores = lg.cell_cycle(adata)[["S_score", "G2M_score"]].sum(axis=1).to_numpy()
    assert roc_auc_score(adata.obs["cycling"].astype(str).isin(["yes", "True"]), scores) > 0.9
