"""Small seeded versions of the calibration trials, and the tests' own arithmetic."""

import numpy as np
import pandas as pd
import pytest
from helpers import named, snakemake
from scipy import sparse, stats
from study import PROGRAMS, simulated_sample

import localgenes as lg
from localgenes.benchmark.calibration import TRIALS, planted_modules
from localgenes.benchmark.metrics import auroc, morans_i
from localgenes.benchmark.simulation import plant_module, random_halves
from localgenes.benchmark.trial import Run
from localgenes.differential.coexpression import Evidence, distinct_genes, strength
from localgenes.differential.condition import Condition
from localgenes.differential.margin import MARGIN, exceeds
from localgenes.differential.replicates import Replicates, labelings
from localgenes.differential.scan import gathered_groups
from localgenes.io.rule_files import read_table, write_h5ad
from localgenes.markers.flags import technical_flags
from localgenes.project.benchmark import Dataset
from localgenes.settings import CellCostSettings
from localgenes.transport.approximate import approximate_distances
from localgenes.transport.cost import cell_cost

QUICK = {"variable_genes": 100, "screened_genes": 800, "metacells": 250}


def measures(trial, raw, seeds, **run):
    rows = [row for seed in seeds for row in TRIALS[trial](Run(raw, seed, **run))]
    return pd.DataFrame(rows).groupby(["measure", "arm"])["value"].mean()


@pytest.fixture(scope="module")
def kang(data):
    return lg.read(data / "data/kang_2k.h5ad")


def test_genes_that_follow_only_depth_are_not_markers(blood_counts):
    assert (measures("decoys", blood_counts, range(5)) <= 0.07).all()


@pytest.mark.parametrize("genes", [100, 3000])
def test_noise_that_built_the_graph_is_not_significant_on_it(genes):
    noise = np.random.default_rng(0).poisson(np.geomspace(0.02, 3, genes), (800, genes))
    adata = lg.preprocess(named(noise.astype(float)))
    assert (lg.lmd(adata, cross_fit=False)["p_value"] < 0.05).mean() > 0.2
    markers = lg.lmd(adata)
    assert (markers["p_value"] < 0.05).sum() <= stats.binom.ppf(0.99, len(markers), 0.05)
    assert not (markers["q_value"] < 0.05).any()


def test_real_markers_are_significant(blood):
    markers = lg.lmd(blood)
    assert (markers.loc[["CD79A", "FCER1A", "GNLY", "FCGR3A"], "q_value"] < 0.05).all()
    np.testing.assert_allclose(
        markers["q_value"], stats.false_discovery_control(markers["p_value"])
    )
    pd.testing.assert_frame_equal(
        markers.iloc[:, :5], lg.lmd(blood, permutations=0), check_exact=True
    )


def test_excess_ranks_markers_better_than_the_score(data):
    dataset = Dataset(
        path="", labels="cell_type", species="human", tissues=["Blood", "Immune system"]
    )
    databases = {"known": str(data / "data/markers/panglaodb.tsv")}
    table = measures(
        "markers", lg.read(data / "data/pbmc3k.h5ad"), [0], dataset=dataset, databases=databases
    )
    assert table["auroc_known"].idxmax() == "excess"
    assert table["auroc_fold_change", "excess"] > table["auroc_fold_change", "score"]


def test_auroc_and_morans_i_equal_their_formulas(blood):
    scores, positive = np.round(np.random.default_rng(0).normal(size=200), 1), np.arange(200) < 50
    assert auroc(scores, positive) == pytest.approx(
        stats.mannwhitneyu(scores[:50], scores[50:]).statistic / 7500
    )
    graph = lg.cell_graph(blood)
    weights, z = (
        graph.toarray() - np.eye(700),
        blood.X.toarray() - blood.X.toarray().mean(axis=0, dtype=float),
    )
    expected = 700 / weights.sum() * (z * (weights @ z)).sum(axis=0) / (z * z).sum(axis=0)
    np.testing.assert_allclose(morans_i(blood.X, graph), expected, atol=1e-5)


def test_at_most_a_tenth_of_runs_with_no_difference_report_a_module(kang):
    trials = "halves", "half_depth", "third_of_cells"
    table = pd.concat([measures(trial, kang, range(4), dicolo=QUICK) for trial in trials], axis=1)
    assert (table.loc["modules_tested"].iloc[0] > 0).all()
    assert table.loc["any_significant"].mean(axis=None) <= 0.1


def test_a_module_is_found_blind_where_the_papers_selection_misses_it(kang):
    table = measures("blind", kang, range(2), dicolo={"variable_genes": 100, "metacells": 250})
    assert table["leads_rank"].to_dict() == {
        "default, blind": 1,
        "paper, told": 1,
        "paper, blind": 0,
    }
    assert table["significant_module", "default, blind"] == 1


def test_only_a_module_in_all_samples_is_replicated(kang):
    table = measures("replicates", kang, range(2), dicolo=QUICK)["called_replicated"]
    assert table.to_dict() == {"planted in all four": 1, "planted in one of four": 0}


def test_paired_donors_replicate_the_interferon_response(data):
    raw = lg.read(data / "data/kang_ifnb.h5ad")
    parts = (
        lg.split(lg.subset_cells(raw, column="condition", values=name), "donor")
        for name in ("stim", "ctrl")
    )
    conditions = [lg.preprocess(lg.pool(own, {name: name for name in own})) for own in parts]
    result = lg.dicolo(*conditions, names=("stim", "ctrl"))
    found = result.modules[result.modules["significant"]]
    assert set(found["replication"]) == {"replicated"}
    assert set(found["least_sample_p_value"]) == {2.0 ** -found["units"].iloc[0]}
    genes = result.genes.index[result.genes["module"].isin(found.index)]
    assert len({"CXCL10", "CXCL11", "CCL8", "APOBEC3A", "IFITM3", "RSAD2"} & set(genes)) >= 2
    assert not found["confined"].any()


@pytest.mark.parametrize(("elsewhere", "confined"), [(0.95, True), (0, False)])
def test_a_module_that_is_on_everywhere_in_the_other_condition_is_confined(elsewhere, confined):
    own, other = (
        lg.preprocess(simulated_sample(k, 600, on)) for k, on in enumerate((0.1, elsewhere))
    )
    result = lg.dicolo(own, other, include=PROGRAMS["response"], **QUICK)
    module = result.modules.loc[result.genes.loc[PROGRAMS["response"], "module"].mode()[0]]
    assert module["confined"] == confined
    assert module["active_share"] == pytest.approx(0.1, abs=0.05)
    assert (module["active_share_other"] > 0.5) == confined


@pytest.fixture(scope="module")
def planted_pair(blood_counts):
    first, second = random_halves(blood_counts, 0)
    planted = plant_module(first, second)
    return planted, lg.preprocess(planted.raw), lg.preprocess(second)


def test_results_do_not_depend_on_threads_or_on_the_conditions_order(planted_pair):
    planted, first, second = planted_pair
    one = lg.dicolo(first, second, names=("a", "b"), threads=1)
    other = lg.dicolo(second, first, names=("b", "a"), threads=3).reverse
    for name in ("genes", "modules", "support", "activity", "distances"):
        pd.testing.assert_frame_equal(getattr(one, name), getattr(other, name), check_exact=True)
    (number,) = planted_modules(one, planted.genes).query("significant").index
    shares = one.support[one.support["module"] == number].set_index("condition")["active_share"]
    assert shares["a"] > 0.05 > shares["b"]
    activity = one.activity.loc["a", number].to_numpy()
    assert (activity.min(), activity.max()) == (0, 1)
    assert auroc(activity, planted.cells) > 0.95


def test_held_out_cells_play_no_part_in_finding_genes(planted_pair):
    _, first, second = planted_pair
    held = Condition(first, 0.25, 0).held_out
    altered = first.copy()
    altered.X.data[held.repeat(np.diff(first.X.indptr))] *= 3
    before, after = (lg.dicolo(adata, second, **QUICK) for adata in (first, altered))
    assert held.mean() == pytest.approx(0.25, abs=0.01)
    pd.testing.assert_frame_equal(before.distances, after.distances)


def test_approximate_distances_are_close_and_report_their_error(blood):
    _, cost = cell_cost(blood, CellCostSettings())
    expression = blood[:, lg.lmd(blood, permutations=0).index[:150]].X.T.tocsr()
    distances, errors = approximate_distances(expression, cost)
    pairs = np.triu_indices(150, 1)
    true_errors = abs(distances[pairs] / lg.transport_distances(expression, cost)[pairs] - 1)
    assert np.median(true_errors) < 0.08
    assert np.median(errors) == pytest.approx(np.median(true_errors), abs=0.025)


@pytest.mark.parametrize("sizes", [(200, 200), (300, 100), (60, 300)])
def test_saddlepoint_equals_the_permutation_test_on_skewed_evidence(sizes):
    rng = np.random.default_rng(0)
    own, other = (
        rng.normal(0.01, 0.05, n) + (np.arange(n) < share * n) * rng.exponential(2, n)
        for n, share in zip(sizes, (0.07, 0.01), strict=True)
    )
    pooled = np.concatenate([own, MARGIN * other])
    sums = rng.permuted(np.tile(pooled, (20_000, 1)), axis=1)[:, : len(own)].sum(axis=1)
    assert exceeds(own, other) == pytest.approx(np.mean(sums >= own.sum()), rel=0.25, abs=5e-4)


@pytest.mark.parametrize(
    ("own", "other", "count"),
    [("abcd", "efgh", 70), ("abcd", "dcba", 16), ("abc", "abde", 12), ("ab", "cd", 6)],
)
def test_labelings_respect_pairs(own, other, count):
    table = labelings(list(own), list(other))
    assert len(np.unique(table, axis=0)) == len(table) == count
    assert list(table[0]) == [1] * len(own) + [0] * len(other)


@pytest.mark.parametrize(
    ("levels", "verdict", "least"),
    [
        ([1, 1, 1, 1], "replicated", 1 / 70),
        ([1, 0, 0, 0], "one donor", 1 / 70),
        ([1, 1], "consistent", 1 / 6),
        ([0, 0, 0], "not replicated", 1 / 20),
    ],
)
def test_verdicts_on_replicates(levels, verdict, least):
    units = np.arange(len(levels)).repeat(50)
    noise = np.tile([-0.3, 0.3], len(units) // 2)
    columns, _ = Replicates(units.astype(str), (units + 10).astype(str)).judge(
        np.repeat(levels, 50) + noise, noise
    )
    assert (columns["replication"], columns["least_sample_p_value"]) == (verdict, least)


def test_technical_modules_are_flagged():
    flags = [
        technical_flags(pd.Index(genes.split()))
        for genes in ("mt-Co1 MT-ND1 LYZ", "RPL13A Rps6 CD3D", "XIST Ddx3y A B", "MT2A RPS6KA1")
    ]
    assert flags == ["mitochondrial", "ribosomal", "sex", ""]


def test_the_calibration_target_gives_the_trials_numbers(tmp_path, blood_counts):
    write_h5ad(blood_counts.copy(), tmp_path / "blood.h5ad")
    (tmp_path / "my.yaml").write_text(
        "benchmark:\n  datasets: {blood: {path: blood.h5ad}}\n  calibration: "
        "{decoys: {datasets: blood, repeats: 2}}\n"
    )
    snakemake(tmp_path, "calibration", "--configfile", "my.yaml")
    summary = read_table(tmp_path / "results/calibration/summary.tsv")
    np.testing.assert_allclose(summary["mean"], measures("decoys", blood_counts, range(2)))


def test_the_scan_finds_rare_genes_that_gather_in_one_condition_alone():
    rng, genes = np.random.default_rng(0), pd.Index([f"g{k}" for k in range(2000)])

    def side(groups):
        points, detected = rng.normal(size=(600, 5)), rng.random((2000, 600)) < 0.03
        for members, core in groups:
            inside = np.linalg.norm(points - core, axis=1).argsort().argsort() < 60
            detected[members] = inside & (rng.random((12, 600)) < 0.2)
        held_out = np.arange(600) < 150
        return Evidence(
            sparse.csr_matrix(detected, dtype=np.uint8), genes, np.ones(600), points, held_out, 1
        )

    shared, own = (slice(0, 12), np.ones(5)), (slice(12, 24), -np.ones(5))
    sides = side([shared, own]), side([shared])
    groups = [distinct_genes(group, *sides) for group in gathered_groups(sides, 0, 1)[0]]
    leading = max(
        (group for group in groups if len(group) > 2), key=lambda group: strength(group, *sides)
    )
    assert 2 * leading.isin(genes[12:24]).sum() > max(len(leading), 12)
    assert all(group.isin(genes[:12]).sum() < 5 for group in groups)


def test_q_values_are_benjamini_hochbergs_of_the_weighted_p_values(kang):
    result = Run(kang, 0, dicolo=QUICK).contrast(*random_halves(kang, 0))
    modules = pd.concat(
        own.modules[["p_value", "weight", "q_value"]] for own in (result, result.reverse)
    )
    assert modules["weight"].mean() == pytest.approx(1)
    assert modules["weight"].std() > 0
    weighted = (modules["p_value"] / modules["weight"]).to_numpy()
    scale = max(weighted.max(), 1)
    expected = np.minimum(stats.false_discovery_control(weighted / scale) * scale, 1)
    np.testing.assert_allclose(modules["q_value"], np.maximum(expected, modules["p_value"]))
