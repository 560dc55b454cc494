"""Testing programs between samples: the model, the designs, the nulls and the known answers."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from study import programs_of, real_study, simulated_sample

import localgenes as lg
from localgenes.benchmark.program_trials import ALTERATIONS, false_findings, halved_type
from localgenes.benchmark.trial import Run
from localgenes.design.model import design_of
from localgenes.design.moderated import fit_effects, moderated
from localgenes.programs.find import measure_programs
from localgenes.project.benchmark import Dataset

DOSES = {"variable": "condition", "levels": ("high", "none")}


def rows_of(programs, changes, gene):
    own = changes[changes["program"] == programs.genes.loc[gene, "program"]]
    return own.set_index(["measure", "cells"]).sort_index()


def test_a_response_rises_in_all_cells_and_within_each_type_and_nothing_else_does(study):
    _, sheet, programs = study
    changes = lg.program_changes(programs, sheet, **DOSES)
    response = rows_of(programs, changes, "response0")
    assert response.loc[["level", "share"], "significant"].all()
    share = response.loc["share", "all"]
    assert share["low"] < 0.7 < share["high"]
    assert share[["reference", "compared"]].tolist() == pytest.approx([0.1, 0.8], abs=0.05)
    assert share["effect"] == pytest.approx(share["compared"] - share["reference"])
    assert changes.loc[changes["significant"], "program"].nunique() == 1
    np.testing.assert_allclose(
        changes["q_value"], stats.false_discovery_control(changes["p_value"])
    )
    assert "nearly off" in rows_of(programs, changes, "a0").loc[("level", "C"), "note"]
    paired = lg.program_changes(programs, sheet, adjust=["donor"], **DOSES)
    pd.testing.assert_frame_equal(changes, paired)
    flipped = lg.program_changes(programs, sheet, "condition", levels=("none", "high"))
    np.testing.assert_allclose(
        rows_of(programs, flipped, "response0")["high"], -response["low"], 1e-6
    )


def test_three_conditions_a_number_and_a_column_of_the_cells(study):
    _, sheet, programs = study

    def shares(*args, **kwargs):
        changes = lg.program_changes(programs, sheet, *args, **kwargs)
        own = rows_of(programs, changes, "response0").loc[[("share", "all")]]
        assert own["significant"].all()
        return own.set_index("comparison")["effect"].to_dict()

    assert shares("condition", levels=("high", "low", "none"), adjust="batch") == pytest.approx(
        {"high vs none": 0.7, "low vs none": 0.3}, abs=0.06
    )
    assert shares("dose") == pytest.approx({"dose": 0.7 / 5}, abs=0.012)
    assert shares("responds", levels=("yes", "no")) == pytest.approx({"yes vs no": 1}, abs=0.06)


def test_by_and_cells_choose_the_groups(study):
    _, sheet, programs = study
    in_a = programs.obs["cell_type"] == "A"
    changes = lg.program_changes(programs, sheet, by="state", cells=in_a[::-1], **DOSES)
    assert set(changes["cells"]) == {"all", "True", "False"}
    assert rows_of(programs, changes, "a0").loc[("share", "all"), "reference"] > 0.9


@pytest.mark.parametrize("others", [["d0_none"], ["d1_none", "d2_none", "d3_none"]])
def test_without_replicates_there_are_effects_and_no_tests(study, others):
    _, sheet, programs = study
    changes = lg.program_changes(programs, sheet.loc[["d0_high", *others]], **DOSES)
    assert changes[["low", "high", "p_value", "q_value"]].isna().all(axis=None)
    assert not changes["significant"].any()
    assert changes["note"].str.contains("cannot be tested").all()
    effect = rows_of(programs, changes, "response0").loc[("share", "all"), "effect"]
    assert effect == pytest.approx(0.7, abs=0.1)


def test_a_donors_own_samples_are_not_replicates(study):
    _, sheet, programs = study
    two = sheet[sheet["donor"].isin(["d0", "d1"])]
    for own in (two, two.drop(columns="donor").assign(who=two["donor"])):
        changes = lg.program_changes(
            programs, own.assign(who=two["donor"]), "who", levels=("d0", "d1")
        )
        assert changes["p_value"].isna().all()


@pytest.mark.parametrize(
    ("columns", "arguments", "message"),
    [
        ({}, {"adjust": ["bacth"]}, "no column 'bacth'. Did you mean 'batch'"),
        ({}, {"variable": "conditon"}, "Did you mean 'condition'"),
        ({}, {"levels": ("hihg", "none")}, "Did you mean 'high'"),
        ({}, {"levels": ("high",)}, "two or more"),
        ({}, {"levels": None}, "'none' for sample 'd0_none', which is not a number"),
        ({}, {"adjust": ["condition"]}, "both compared and adjusted"),
        ({}, {"adjust": ["batch", "dose"]}, "confounded with 'dose':.*out of `adjust`"),
        ({"donor": list("abcdefghijkl")}, {"adjust": ["donor"]}, "confounded with 'donor'"),
        ({"sex": ["NA", *"fmfmfmfmfmf"]}, {"adjust": ["sex"]}, "no value for sample 'd0_none'"),
        ({"sex": [None, *"fmfmfmfmfmf"]}, {"adjust": ["sex"]}, "no value for sample 'd0_none'"),
        ({"sex": list("Mfmfmfmfmfmf")}, {"adjust": ["sex"]}, "spells a sex as 'M', 'm'"),
        ({"age": ["3y", *range(11)]}, {"adjust": ["age"]}, "'3y'.*not a number"),
        ({"bmi": [f"2{k},5" for k in range(12)]}, {"adjust": ["bmi"]}, "not a number"),
        ({"sample": list("abcdefghijkl")}, {}, "are not the study's"),
        ({}, {"cells": [True, False]}, "for each of the 1,800 cells"),
    ],
)
def test_bad_designs_are_refused(study, columns, arguments, message):
    with pytest.raises(lg.InputError, match=message):
        lg.program_changes(study[2], study[1].assign(**columns), **DOSES | arguments)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([1, 2, 3, 1, 2, 3, 1, 4], "4 labels"),
        ([210304, 210419, 211102, 210304, 210419, 211102, 210304, 210419], "3 labels"),
        ([31, 45, 45, 62, 28, 70, 55, 39], "a number"),
    ],
)
def test_numbered_batches_are_labels_and_ages_are_numbers(values, kind):
    sheet = pd.DataFrame({"group": list("aaaabbbb"), "donor": list("stuvwxyz"), "x": values})
    assert f"adjusted for x ({kind})" in design_of(sheet, "group", ["a", "b"], ["x"]).describe()


def test_a_batch_is_confounded_however_it_is_numbered():
    sheet = pd.DataFrame(
        {"group": list("aaabbb"), "donor": list("uvwxyz"), "batch": [11, 11, 12, 13, 13, 15]}
    )
    with pytest.raises(lg.InputError, match="confounded with 'batch'"):
        design_of(sheet, "group", ["a", "b"], ["batch"])


@pytest.mark.parametrize(
    ("donors", "values", "units", "paired"),
    [
        ("aaabcde", [40, 40.1, 40.2, 30, 50, 60, 70], 5, False),
        ("aabbccdd", [30, 30.1, 40, 40.1, 50, 50.1, 70, 70.1], 4, False),
        ("aabbccdd", [0, 7, 0, 7, 0, 6, 1, 7], 8, True),
    ],
)
def test_visits_are_one_donor_unless_the_trait_lies_between_them(donors, values, units, paired):
    design = design_of(pd.DataFrame({"donor": list(donors), "x": values}), "x", [], [])
    model = design.units(np.ones(len(values)))
    assert (len(model.matrix), model.paired) == (units, paired)


def test_paired_patients_are_compared_with_other_people_unpaired():
    sheet = pd.DataFrame({"group": list("ababababhhh"), "donor": list("ppqqrrssxyz")})
    assert (
        design_of(sheet, "group", ["a", "b", "h"], []).describe()
        == "a (4 donors), b (4 donors) against h (3 donors)"
    )


@pytest.mark.parametrize("missing", [np.nan, None, "NA", pd.NA])
def test_unknown_donors_are_not_one_donor(study, missing):
    samples, sheet, found = study
    sheet = sheet.assign(donor=missing)
    adata = lg.preprocess(lg.pool(samples, sheet["donor"]))
    changes = lg.program_changes(
        measure_programs(adata, found.genes, found.markers), sheet, **DOSES
    )
    assert rows_of(found, changes, "response0").loc[("share", "all"), "significant"]
    assert set(lg.pool(samples, dict.fromkeys(samples, 0)).obs["localgenes_donor"]) == {"0"}


def test_a_rare_response_of_all_types_belongs_to_each():
    samples = {f"s{k}": simulated_sample(k, 400, (0.02, 0.14)[k % 2]) for k in range(8)}
    programs, sheet = programs_of(samples), pd.DataFrame({"group": ["a", "b"] * 4}, list(samples))
    changes = lg.program_changes(programs, sheet, "group", levels=sheet["group"].unique())
    response = rows_of(programs, changes, "response0")
    assert set(response["note"]) == {""}
    assert response.loc["share", "significant"].tolist() == [True] * 4
    assert (
        changes.query("measure == 'share'")[["reference", "compared"]].stack().between(0, 1).all()
    )


def test_one_outcome_equals_the_librarys_own_fit():
    rng = np.random.default_rng(0)
    sheet = pd.DataFrame(
        {"group": list("abc") * 5, "donor": np.repeat(list("vwxyz"), 3), "x": rng.normal(size=15)}
    ).assign(y=rng.normal(size=15))
    units = design_of(sheet, "group", ["b", "c", "a"], ["x"]).units(np.full(15, 100.0))
    ours = fit_effects(units, sheet[["y"]].to_numpy())
    theirs, terms = smf.ols("y ~ group + donor + x", sheet).fit(), ["group[T.b]", "group[T.c]"]
    np.testing.assert_allclose(ours.estimate[:, 0], theirs.params[terms])
    np.testing.assert_allclose(ours.p_value[:, 0], theirs.pvalues[terms])
    np.testing.assert_allclose(np.hstack([ours.low, ours.high]), theirs.conf_int().loc[terms])


def test_a_sample_of_few_cells_counts_for_less():
    rng, cells = np.random.default_rng(0), np.array([10.0, *[1000] * 7])
    sheet = pd.DataFrame({"group": list("aaaabbbb"), "donor": list("stuvwxyz")})
    outcomes = rng.normal(size=(8, 200)) / np.sqrt(cells)[:, None]
    fit = fit_effects(design_of(sheet, "group", ["a", "b"], []).units(cells), outcomes)
    assert fit.estimate.std() < (outcomes[:4].mean(axis=0) - outcomes[4:].mean(axis=0)).std() / 2


def test_moderation_recovers_the_prior_and_only_raises():
    rng = np.random.default_rng(0)
    variances = 3 / rng.chisquare(3, 20_000) * rng.chisquare(20, 20_000) / 20
    raised, freedom = moderated(variances, 20)
    assert freedom == pytest.approx(23, abs=0.15)
    middling = (variances > 0.4) & (variances < 0.9)
    np.testing.assert_allclose(raised[middling], (3 + 20 * variances[middling]) / 23, 0.02)
    assert (raised >= variances).all()


def test_a_lucky_small_variance_counts_only_with_many_samples():
    variances = np.append(1e-4, np.geomspace(0.2, 5, 30))
    assert moderated(variances, 4)[0][0] == np.median(variances)
    assert moderated(variances, 40)[0][0] < np.median(variances) / 9


def assert_few_false_findings(run, alteration, labelings):
    for share in false_findings(run, alteration, labelings).values():
        assert share * labelings <= stats.binom.ppf(0.99, labelings, 0.05)


@pytest.fixture(scope="module")
def donors():
    rng = np.random.default_rng(0)
    samples = {
        f"d{k}": simulated_sample(
            k, rng.integers(100, 400), rng.uniform(0.1, 0.5), k == 0, rng.dirichlet([10] * 3)
        )
        for k in range(10)
    }
    dataset = Dataset(path="", samples="localgenes_sample", labels="cell_type")
    return Run(lg.pool(samples), 0, dataset=dataset)


@pytest.mark.parametrize("alteration", ALTERATIONS)
def test_random_groups_of_simulated_donors_seldom_differ(donors, alteration):
    assert_few_false_findings(donors, alteration, 25)


def test_random_groups_of_real_donors_seldom_differ(data):
    dataset = Dataset(path="", samples="sample", labels="cell_type")
    run = Run(lg.read(data / "data/velmeshev_asd_glia.h5ad"), 0, dataset=dataset)
    assert_few_false_findings(run, "half the depth", 100)


def test_halving_a_type_changes_its_share_and_not_its_level(donors):
    assert {row["measure"]: row["value"] for row in halved_type(donors)} == {
        "share_falls_in_all_cells": 1,
        "level_changes_within_the_type": 0,
    }


def test_interferon_programs_rise_with_stimulation_in_t_cells_too(data):
    samples, sheet = real_study(data, "kang_ifnb")
    programs = programs_of(samples, sheet)
    assert 15 <= len(programs.summary) <= 40
    changes = lg.program_changes(programs, sheet, "condition", levels=("stim", "ctrl"))
    for genes, groups, sign in (
        ("ISG15 IFIT1 MX1 CXCL10 IDO1", ["all", "CD14 Mono", "CD4 Naive T", "CD4 Memory T"], 1),
        ("IL8 IL1B", ["all", "CD14 Mono"], -1),
    ):
        for gene in genes.split():
            levels = rows_of(programs, changes, gene).loc["level"].loc[groups]
            assert levels["significant"].all(), gene
            assert (np.sign(levels["effect"]) == sign).all(), gene
    activity = programs.activity[programs.genes.loc["ISG15", "program"]]
    means = activity.groupby(
        [programs.obs["condition"], programs.obs["cell_type"]], observed=True
    ).mean()
    assert (means["stim"][["CD14 Mono", "CD4 Naive T"]] > 0.8).all()
    assert (means["ctrl"][["CD14 Mono", "CD4 Naive T"]] < 0.15).all()


def test_severe_covid_has_cycling_cells_and_more_s100a8_in_each_monocyte(data):
    samples, sheet = real_study(data, "combat_covid_pbmc")
    for raw in samples.values():  # the study has no labels, so monocytes are gated on markers
        counts = raw[:, ["LYZ", "CD14", "FCN1", "VCAN"]].X.toarray()
        gate = (counts[:, 0] >= 3) & (counts[:, 1:].sum(axis=1) >= 2)
        raw.obs["cell_type"] = np.where(gate, "monocyte", "other")
    programs = programs_of(samples)
    sheet["severity"] = sheet["severity"].map({"healthy": 0, "mild": 1, "critical": 2})
    changes = lg.program_changes(programs, sheet, "severity")
    for gene, test in (("MKI67", ("share", "all")), ("S100A8", ("level", "monocyte"))):
        row = rows_of(programs, changes, gene).loc[test]
        assert row["effect"] > 0
        assert row["significant"]
    assert not rows_of(programs, changes, "IFI27")["significant"].any()


@pytest.mark.parametrize("paired", [True, False])
def test_agreeing_donors_are_counted_against_themselves_or_the_references_median(study, paired):
    _, sheet, programs = study
    sheet = sheet if paired else sheet.assign(donor=sheet.index)
    changes = lg.program_changes(programs, sheet, "condition", levels=("high", "none"))
    levels = programs.by_sample.query("cells == 'all'").set_index(["program", "sample"])["level"]
    for test in changes.query("cells == 'all' and measure == 'level'").itertuples():
        high, none = (
            levels[test.program].filter(like=name).to_numpy() for name in ("high", "none")
        )
        differences = high - (none if paired else np.median(none))
        assert (test.donors, test.agreeing_donors) == (4, np.sum(differences * test.effect > 0))
