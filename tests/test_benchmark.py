"""The benchmarks' measures, and each competitor that we wrote on data whose answer is known."""

import gzip

import numpy as np
import pandas as pd
import pytest
from helpers import named
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse, stats
from scipy.spatial.distance import cdist

import localgenes as lg
from localgenes.benchmark.coarse import coarse_lmd
from localgenes.benchmark.databases import database_markers
from localgenes.benchmark.datasets import LABEL, Prepared, prepare
from localgenes.benchmark.differential import Pair, auprcs, conditions_of
from localgenes.benchmark.differential_methods import dgca, dicolo, dicolo_paper, lemur, milode
from localgenes.benchmark.marker_methods import marcopolo, scmarker, semitones
from localgenes.benchmark.marker_tables import measures
from localgenes.benchmark.metrics import (
    best,
    density_index,
    normalized_auprc,
    ranks_of,
    specificity,
)
from localgenes.benchmark.outcome import attempt
from localgenes.benchmark.simulation import plant_module, six_modules
from localgenes.benchmark.summary import overview
from localgenes.project.benchmark import BenchmarkSettings, Dataset

MARKERS = [f"g{k}" for k in range(30)]


@given(st.integers(0, 999), st.integers(1, 40))
def test_auprc_equals_the_integral_of_interpolated_precision(seed, levels):
    rng = np.random.default_rng(seed)
    scores, positive = rng.integers(levels, size=60), np.arange(60) < 12
    called = scores >= np.arange(levels, -1, -1)[:, None]
    true, false = (called @ side.astype(int) for side in (positive, ~positive))
    found = (np.arange(120_000) + 0.5) / 10_000
    area = np.mean(found / (found + np.interp(found, true, false)))
    assert normalized_auprc(scores, positive) == pytest.approx((area - 0.2) / 0.8, abs=1e-5)


def test_ranks_break_ties_by_later_columns_and_put_missing_genes_last():
    keys = pd.DataFrame({"p": [2, 2, 1, 1, np.nan], "z": [0, 5, 3, 3, 9]}, list("abcde"))
    ranks = ranks_of(keys, pd.Index(list("abcdef")))
    assert ranks.tolist() == [2, 1, 3.5, 3.5, 6, 6]
    assert set(best(ranks, 5)) == set("abcd")


def test_specificity_and_the_density_index_equal_their_formulas(blood):
    genes, labels = blood.var_names[:40], blood.obs["cell_type"]
    means = blood[:, genes].to_df().groupby(labels, observed=True).mean()
    assert specificity(blood, labels, genes) == pytest.approx((means.max() / means.sum()).mean())
    values = blood[:, genes].X.toarray().astype(float)
    values[:70] = 0
    scaled = np.minimum(stats.zscore(values[values.any(axis=1)], ddof=1), 10)
    left, singular, _ = np.linalg.svd(scaled, full_matrices=False)
    points = (left * singular)[:, :20]
    expected = (
        np.linalg.norm(singular[:20])
        / np.sqrt(len(points) - 1)
        / np.sort(cdist(points, points))[:, 1:11].mean()
    )
    assert density_index(sparse.csr_matrix(values)) == pytest.approx(
        (expected, 1 - len(points) / 700), rel=1e-4
    )


@pytest.fixture(scope="module")
def three_types():
    """Each of three types has ten markers, with a low level in other cells. The rest is noise."""
    rng, types = np.random.default_rng(0), np.arange(606) // 200
    rates = np.tile(np.geomspace(0.05, 3, 1500), (606, 1))
    rates[:, :30] = np.where(types[:, None] == np.arange(30) // 10, 25, 0.15)
    raw = named(rng.poisson(rates).astype(float))
    raw.obs["type"] = types.astype(str)
    return Prepared(prepare(raw, Dataset(path="", labels="type"), {}))


def test_a_data_set_loses_its_tiny_types_and_gets_the_fold_change_standard_alone(three_types):
    assert three_types.adata.obs[LABEL].value_counts().tolist() == [200] * 3
    assert list(three_types.standards) == ["fold_change"]
    assert set(MARKERS) < set(three_types.standards["fold_change"])


# MarcoPolo takes the best of three ranks, so its criteria's first 30 genes interleave.
@pytest.mark.parametrize(("method", "first"), [(semitones, 30), (marcopolo, 90)])
def test_our_competitors_put_the_known_markers_first(three_types, method, first):
    assert set(best(ranks_of(method.rank(three_types), three_types.genes), first)) >= set(MARKERS)
    assert "our implementation" in method.LABEL


def test_scmarkers_set_is_the_known_markers_and_little_else(three_types):
    found = scmarker.rank(three_types).index
    assert set(found) >= set(MARKERS)
    assert len(found) < 0.05 * len(three_types.genes)


def test_semitones_spreads_its_references_over_the_types(three_types):
    chosen = np.array(semitones.reference_cells(three_types.points, 12))
    assert len(set(chosen)) == len(chosen) == pytest.approx(12, abs=1)
    assert set(chosen // 200) == {0, 1, 2}


def test_scmarker_counts_the_peaks_of_scipys_density():
    rng, grid = np.random.default_rng(0), np.linspace(-2, 12, 3000)
    values = np.column_stack(
        [
            rng.choice(modes, 200) + rng.random(200) / 3
            for modes in ([2], [1, 4], [1, 1.5], [1, 4, 8])
        ]
    )
    slopes = np.diff(stats.norm.pdf(grid[:, None, None], values, 0.5).sum(axis=1), axis=0)
    expected = ((slopes[:-1] > 0) & (slopes[1:] <= 0)).sum(axis=0)
    assert (
        list(scmarker.count_peaks(sparse.csr_matrix(values), 0.5)) == list(expected) == [1, 2, 1, 3]
    )


def test_marcopolos_em_reaches_the_optimum_of_its_likelihood():
    rng = np.random.default_rng(0)
    sizes, on = rng.uniform(0.5, 1.5, 300), np.arange(300) < 80
    counts = rng.poisson(sizes * np.where(on, 12, 0.4)).astype(float)

    def cost(logs):
        return -np.logaddexp.reduce(
            stats.poisson.logpmf(counts, np.exp(logs)[:, None] * sizes)
        ).sum()

    one, two = (optimize.minimize(cost, start).fun for start in ([0], [-1, 2]))
    called, ratio = marcopolo.fit_mixtures(counts[None], sizes)
    assert ratio[0] == pytest.approx(one / two, rel=1e-3)
    assert (called[0] == on).mean() > 0.98


@pytest.fixture(scope="module")
def obvious():
    """Ten genes that are high in one of three types, in the first condition alone."""
    rng, types = np.random.default_rng(0), np.arange(600) // 200
    rates = np.geomspace(0.3, 4, 300) * rng.lognormal(0, 1, (3, 300))[types]
    rates[:, :10] = 0.5
    altered = rates.copy()
    altered[types == 0, :10] = 6
    first, second = (
        lg.preprocess(named(rng.poisson(own).astype(float))) for own in (altered, rates)
    )
    return Pair(first, second), first.var_names[:10]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("method", [lemur, milode])
def test_competitors_find_an_obvious_module_told_and_blind(obvious, method):
    assert min(auprcs(method.rank, *obvious).values()) > 0.9


def test_dgca_equals_its_formula_and_sees_the_module(obvious):
    pair, genes = obvious[0], obvious[0].first.var_names[:25]
    own, other = (
        np.clip(np.corrcoef(adata[:, genes].X.toarray().T), -0.99, 0.99)
        for adata in (pair.first, pair.second)
    )
    positive = 2 * stats.t.sf(own * np.sqrt(598 / (1 - own**2)), 598) < 0.05
    expected = pd.Series(
        ((np.arctanh(own) - np.arctanh(other)) * positive).max(axis=1) / np.sqrt(2 / 597), genes
    )
    assert (expected[obvious[1]] > 8).all()
    pd.testing.assert_series_equal(
        dgca.rank(pair, genes)(genes), expected[expected > 0], atol=1e-3, check_dtype=False
    )


def test_lemurs_neighbourhood_is_the_half_space_of_the_effect():
    rng = np.random.default_rng(0)
    training, testing = rng.normal(size=(2, 400, 2))
    effects = np.column_stack([training[:, 0] > 0.5, training[:, 1] < 0]) + rng.normal(
        0, 0.1, (400, 2)
    )
    expected = np.column_stack([testing[:, 0] > 0.5, testing[:, 1] < 0])
    assert (lemur.neighborhoods(effects, training, testing, rng) == expected).mean() > 0.95


def test_milodes_neighbourhoods_cover_a_ring_two_steps_at_a_time():
    near = (np.arange(400)[:, None] + [-5, -4, -3, -2, -1, 1, 2, 3, 4, 5]) % 400
    regions = milode.neighborhoods(near, np.random.default_rng(0)).toarray()
    assert set(regions.sum(axis=1)) == {21}
    assert regions.any(axis=0).mean() > 0.95
    assert len(regions) < 2 * 400 / 21


@pytest.mark.parametrize(
    ("method", "settings", "column"),
    [(dicolo, {}, "evidence"), (dicolo_paper, {"procedure": "paper"}, "loading")],
)
def test_both_arms_of_dicolo_rank_as_its_own_calls_do(blood_counts, method, settings, column):
    raws = conditions_of([blood_counts[:, :400].copy()], 250, 0)
    planted = plant_module(*raws)
    pair = Pair(lg.preprocess(planted.raw), lg.preprocess(raws[1]))
    told = planted.genes.union(pair.detected.difference(pair.variable)[:5])
    ranker = method.rank(pair, told)
    for genes, include in ((told, told), (None, ())):
        expected = (
            lg.dicolo(pair.first, pair.second, include=include, **settings).genes[column].abs()
        )
        pd.testing.assert_series_equal(
            ranker(genes).sort_index(), expected[expected > 0].sort_index(), atol=1e-6
        )


def test_the_six_modules_are_where_they_are_said_to_be(blood_counts):
    untouched = conditions_of([blood_counts], None, 0)
    raws, modules = six_modules(*untouched)
    for raw, before, side in zip(raws, untouched, ("first", "second"), strict=True):
        for name, genes in modules.items():
            if name.startswith((side, "common")):
                counts, inside = raw[:, genes].X.toarray(), raw.obs[name]
                assert counts[inside].mean() > 10 * counts[~inside].mean()
            else:
                assert (raw[:, genes].X != before[:, genes].X).nnz == 0


def test_coarse_graining_equals_the_authors(data):
    folder = data / "reference/lmd/baron_mouse"
    theirs, adata = (
        np.load(folder / "coarse.npz"),
        lg.preprocess(lg.read(data / "data/baron_mouse.h5ad")),
    )
    adata.obsm["X_pca"] = np.load(folder / "preprocess.npz")["pcs"]
    ours = coarse_lmd(adata[:, theirs["genes"]], lg.cell_graph(adata), theirs["assignment"])
    np.testing.assert_allclose(ours.loc[theirs["genes"], "score"], theirs["lmd_score"], atol=2e-4)


def test_a_failed_method_has_no_score(three_types):
    outcomes = {
        "broken": attempt(lambda: 1 / 0) | {"label": "broken"},
        "lmd": attempt(lambda: list(range(1, len(three_types.genes) + 1))) | {"label": "LMD"},
    }
    table = measures(three_types, outcomes).set_index("method")
    assert table["status"].tolist() == ["failed: ZeroDivisionError: division by zero", "ok"]
    assert table.loc["broken", ["auroc", "specificity", "concordance"]].isna().all()
    assert overview(table, pd.DataFrame()).splitlines()[4].split() == ["broken", "1"]


def write_databases(folder):
    """CD3D and CD2 are human blood markers in each. The others differ in one way or another."""
    rows = [
        ("Human", "Blood", "CL_1", "1", "CD3d", "CD3D"),
        ("Human", "Blood", "CL_1", "1", "CD2", None),
        ("Human", "Liver", "CL_1", "1", "LYZ", "LYZ"),
        ("Mouse", "Blood", "CL_1", "1", "Gnly", "Gnly"),
        ("Human", "Blood", None, "1", "CST3", "CST3"),
        ("Human", "Blood", "CL_1", None, "NKG7", "NKG7"),
    ]
    columns = ["species", "tissue_class", "cellontology_id", "PMID", "marker", "Symbol"]
    pd.DataFrame(rows, columns=columns).assign(cell_name="T").to_excel(
        folder / "a.xlsx", index=False
    )
    panglao = "species\tofficial gene symbol\tcell type\torgan\nMm Hs\tCD3D\tT\tBlood\nHs\tCD2\tT\tBlood\n"
    panglao += "Hs\tLYZ\tX\tLiver\nMm\tGNLY\tNK\tBlood\n4\tCST3\tDC\tBlood\nHs\tNKG7\tNK\tNA\n"
    (folder / "b.tsv.gz").write_bytes(gzip.compress(panglao.encode()))
    (folder / "c.csv").write_text(
        "Gene;Species;Tissue\ncd3d;Human;blood\nCD2;human;Blood\nLYZ;human;liver\n"
    )
    return [folder / name for name in ("a.xlsx", "b.tsv.gz", "c.csv")]


def test_the_tissue_filter_filters_each_kind_of_database(tmp_path):
    genes = pd.Index(["CD3D", "CD2", "LYZ", "GNLY", "CST3", "NKG7"])
    for path in write_databases(tmp_path):
        assert list(database_markers(path, "human", ["blood"], genes)) == ["CD3D", "CD2"]
        with pytest.raises(lg.InputError, match=r"lists 0 of .*'brain'.*'[lL]iver'"):
            database_markers(path, "human", ["Brain"], genes)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"markers": {"methods": ["hotspots"]}}, "no method 'hotspots'. Did you mean 'hotspot'"),
        ({"differential": {"scenarios": {"s": {"datasets": "b"}}}}, "no data set 'b'"),
        ({"calibration": {"blind": {"datasets": "b"}}}, "no data set 'b'"),
        ({"robustness": {"datasets": "a"}}, "need cell types"),
        ({"markers": {"datasets": "a"}}, "no gold standard"),
        (
            {"datasets": {"a": {"path": "mine.rds", "url": "http://127.0.0.1/a"}}},
            "must be in resources/downloads",
        ),
    ],
)
def test_bad_benchmarks_are_refused(settings, message):
    with pytest.raises(lg.InputError, match=message):
        BenchmarkSettings.of({"datasets": {"a": {"path": "a.h5ad"}}} | settings)
