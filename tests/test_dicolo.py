"""DiCoLo's default, from counts: small seeded versions of the calibration trials."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from helpers import named
from scipy import sparse
from study import PROGRAMS, simulated_sample

import localgenes as lg
from localgenes.benchmark.calibration import TRIALS
from localgenes.benchmark.metrics import auroc
from localgenes.benchmark.null_trials import independent_genes
from localgenes.benchmark.power_trials import planted_modules
from localgenes.benchmark.simulation import plant_module, random_halves
from localgenes.benchmark.trial import Run
from localgenes.differential.condition import Condition, counted
from localgenes.differential.discovery.search import cells_for_discovery, discover
from localgenes.differential.stages import fold_table
from localgenes.project.benchmark import Dataset
from localgenes.settings import SearchSettings

QUICK = {"variable_genes": 100, "metacells": 250}
FOUR_FOLDS = {"holdout": 0.25}


def measures(trial, raw, seeds, **run):
    rows = [row for seed in seeds for row in TRIALS[trial](Run(raw, seed, **run))]
    return pd.DataFrame(rows).groupby(["measure", "arm"])["value"].mean()


def donors(name, responses, cells=250, first_seed=0):
    sizes = np.broadcast_to(cells, len(responses))
    return lg.pool(
        {
            f"{name}{k}": simulated_sample(first_seed + k, size, response)
            for k, (size, response) in enumerate(zip(sizes, responses, strict=True))
        }
    )


def response_module(own, other, **settings):
    result = Run(own, 0, dicolo=QUICK | settings).contrast(own, other)
    return result.modules.loc[result.genes.loc[PROGRAMS["response"], "module"].mode()[0]], result


@pytest.mark.parametrize("by_donor", [False, True])
def test_discovery_is_the_same_to_the_bit_whatever_the_held_out_cells_hold(by_donor):
    raws = [
        donors(name, [response] * 3, 120, seed)
        if by_donor
        else simulated_sample(seed, 300, response)
        for name, response, seed in (("a", 0.2, 0), ("b", 0, 10))
    ]

    def discovered(raws, fold):
        conditions = [Condition(lg.preprocess(raw), n) for raw, n in zip(raws, "ab", strict=True)]
        folds = fold_table(conditions, 0.25, 0)["fold"].to_numpy()
        held = np.split(folds == fold, [raws[0].n_obs])
        cells = cells_for_discovery(counted(conditions, "X_pca")[1], held)
        found = discover(cells, np.array([], int), SearchSettings(), threads=1)
        assert found.candidates[0]
        parts = [part for own in found.candidates for one in own for part in one]
        return held, [*parts, *(side.points for side in found.sides)]

    for fold in range(1, 4 if by_donor else 5):
        held, before = discovered(raws, fold)
        altered = []
        for raw, mask in zip(raws, held, strict=True):
            counts = raw.X.toarray()
            counts[mask] = np.random.default_rng(fold).poisson(3, counts[mask].shape)
            altered.append(AnnData(sparse.csr_matrix(counts), raw.obs, raw.var))
        for one, other in zip(before, discovered(altered, fold)[1], strict=True):
            np.testing.assert_array_equal(one, other)


@pytest.mark.parametrize(("genes", "runs"), [(300, 8), (2000, 2)])
def test_pure_noise_has_no_significant_module(genes, runs):
    rng = np.random.default_rng(0)
    pairs = [[independent_genes(400, genes, rng) for _ in "ab"] for _ in range(runs)]
    tests = pd.concat(Run(pair[0], 0).search(*pair).tests for pair in pairs)
    assert len(tests) >= runs
    assert not tests["significant"].any()


@pytest.mark.parametrize("trial", ["halves", "half_depth", "tenth_of_cells", "fractional"])
def test_parts_of_one_sample_do_not_differ(trial):
    table = measures(trial, simulated_sample(0, 900), range(3))
    assert table["modules_tested", "default"] > 0
    assert table["any_significant", "default"] == 0


def test_random_groups_of_unlike_donors_do_not_differ():
    raw = donors("d", [0, 0, 0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5], 150)
    dataset = Dataset(path="", samples="localgenes_sample")
    assert (
        measures("random_donors", raw, range(8), dataset=dataset)["any_significant"].item() <= 1 / 8
    )


def test_random_groups_of_real_patients_do_not_differ(data):
    raw = lg.read(data / "data/vangalen_marrow_aml.h5ad")
    patients = lg.subset_cells(raw, column="condition", values="AML")
    dataset = Dataset(path="", samples="sample")
    assert (
        measures("random_donors", patients, range(3), dataset=dataset)["any_significant"].item()
        == 0
    )


@pytest.mark.parametrize(
    ("responses", "cells", "verdict", "supporting"),
    [
        ([0.2] * 4, 250, "replicated", 4),
        ([0.3, 0, 0, 0], 250, "one donor", 0),
        ([0.3, 0.3, 0, 0], 250, "not replicated", 2),
        ([0.5, 0.1], 250, "consistent", 2),
        ([0.2, 0, 0, 0], [900, 30, 30, 30], "too few cells", 1),
        ([0.2], 400, "no replicates", 1),
    ],
)
def test_the_verdict_agrees_with_the_donors(responses, cells, verdict, supporting):
    other = donors("b", [0] * max(len(responses), 2), first_seed=10)
    module, result = response_module(donors("a", responses, cells), other)
    assert (module["replication"], module["supporting_units"]) == (verdict, supporting)
    assert module["significant"] == (verdict in ("replicated", "no replicates"))
    assert (module["private_to"] == "a0") == (verdict in ("one donor", "too few cells"))
    support = result.support[result.support["module"] == module.name]
    assert support["supports"].sum() == supporting


def test_more_real_modules_than_the_fewest_seeds_are_all_found_and_not_padded():
    rng = np.random.default_rng(0)
    sizes = [6, *[15] * 8]
    gene_kind = np.append(np.arange(9).repeat(sizes), np.full(400, -1))
    cell_kind = rng.integers(9, size=1800)
    rates = np.where(gene_kind < 0, 1, 0.05) + 3.0 * (cell_kind[:, None] == gene_kind)
    own, other = rng.poisson(rates), rng.permuted(rng.poisson(rates), axis=0)
    raws = [named(counts.astype(float)) for counts in (own, other)]
    search = Run(raws[0], 0, dicolo=FOUR_FOLDS).search(*raws)
    found = search.members.merge(search.tests.query("significant")).groupby("module")["gene"]
    assert {frozenset(genes) for _, genes in found} == {
        frozenset(raws[0].var_names[gene_kind == kind]) for kind in range(9)
    }


@pytest.mark.parametrize(
    ("settings", "tested"),
    [
        ({"holdout": 0}, False),
        ({"holdout": 0.5, "prune": False}, True),
        ({"screened_genes": 0, "variable_genes": 200}, True),
        ({"procedure": "paper", "prune": True, "variable_genes": 200}, False),
    ],
)
def test_other_settings_find_the_module(settings, tested):
    module, result = response_module(
        simulated_sample(0, 400, 0.2), simulated_sample(1, 400, 0), **settings
    )
    assert set(result.genes.index[result.genes["module"] == module.name]) <= set(
        PROGRAMS["response"]
    )
    assert module.get("significant", False) == tested
    assert result.exact.all(axis=None) == ("procedure" in settings)


def test_the_smallest_conditions_give_tables_with_no_finding():
    result = Run(None, 0).contrast(simulated_sample(0, 20), simulated_sample(1, 20))
    assert list(result.genes["rank"]) == list(range(1, len(result.genes) + 1))
    assert not result.modules["significant"].any()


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
    on = one.on.loc["a", number].to_numpy() > 0.5
    assert shares["a"] == on.mean() > shares["b"] == 0
    assert planted.cells[on].all()
    activity = one.activity.loc["a", number].to_numpy()
    assert (activity.min(), activity.max()) == (0, 1)
    assert auroc(activity, planted.cells) > 0.95


def test_near_pairs_are_exact_and_give_the_findings_of_all_pairs(planted_pair):
    planted, first, second = planted_pair
    near, every = (
        lg.dicolo(first, second, exact_pairs=pairs, **QUICK) for pairs in ("near", "all")
    )
    exact, error = near.exact.to_numpy(), abs(near.distances / every.distances - 1).to_numpy()
    assert exact.mean() < 0.2
    np.testing.assert_array_equal(
        near.distances.to_numpy()[exact], every.distances.to_numpy()[exact]
    )
    assert np.median(error[~exact]) < 0.08
    for result in (near, every):
        assert result.genes.index[:15].isin(planted.genes).sum() > 7
        assert planted.genes.isin(result.genes.query("evidence_rank <= 15").index).sum() > 7


def test_a_module_is_found_blind_where_the_papers_selection_misses_it(data):
    table = measures("blind", lg.read(data / "data/kang_2k.h5ad"), range(2), dicolo=QUICK)
    assert table["leads_rank"].to_dict() == {
        "default, blind": 1,
        "paper, told": 1,
        "paper, blind": 0,
    }
    assert table["significant_module", "default, blind"] == 1


def test_only_a_module_in_all_samples_is_replicated(data):
    table = measures("replicates", lg.read(data / "data/kang_2k.h5ad"), range(2))[
        "called_replicated"
    ]
    assert table.to_dict() == {"planted in all four": 1, "planted in one of four": 0}


def test_paired_donors_replicate_the_interferon_response_whatever_the_seed(data):
    raw = lg.read(data / "data/kang_ifnb.h5ad")
    parts = (
        lg.split(lg.subset_cells(raw, column="condition", values=name), "donor")
        for name in ("stim", "ctrl")
    )
    conditions = [lg.preprocess(lg.pool(own, {name: name for name in own})) for own in parts]
    found = []
    for seed in (0, 1):
        result = lg.dicolo(*conditions, names=("stim", "ctrl"), seed=seed, **QUICK)
        modules = result.modules[result.modules["significant"]]
        assert set(modules["replication"]) == {"replicated"}
        assert set(modules["least_sample_p_value"]) == {2.0**-8}
        assert not modules["confined"].any()
        found.append(set(result.genes.index[result.genes["module"].isin(modules.index)]))
    assert found[0] == found[1] >= {"CXCL10", "CXCL11", "CCL8"}


def test_the_pdc_module_of_healthy_marrow_is_replicated(data):
    raw = lg.read(data / "data/vangalen_marrow_aml.h5ad")
    groups = [
        lg.pool(lg.split(lg.subset_cells(raw, column="condition", values=name), "sample"))
        for name in ("healthy", "AML")
    ]
    search = Run(raw, 0).search(*groups)
    module = search.members.query("gene == 'CLEC4C'").merge(search.tests).iloc[0]
    assert list(module[["side", "replication", "supporting_units", "units"]]) == [
        0,
        "replicated",
        3,
        3,
    ]
