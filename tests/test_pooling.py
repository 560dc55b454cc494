"""Samples whose files list different genes: all are kept, and no absence is a finding."""

import numpy as np
import pandas as pd
import pytest
from study import PROGRAMS, programs_of, simulated_sample

import localgenes as lg
from localgenes.preprocessing.cells import donors_of

ABUNDANT = [f"g{k}" for k in range(215, 280, 2)]
SHEET = pd.DataFrame({"arm": ["x"] * 6 + ["y"] * 6}, [f"s{k}" for k in range(12)])


def without(raw, genes):
    return raw[:, ~raw.var_names.isin(genes)].copy()


def alike(lacking, genes):
    """Twelve samples of one population, of which the first `lacking` do not list `genes`."""
    return {
        name: without(simulated_sample(k), genes if k < lacking else [])
        for k, name in enumerate(SHEET.index)
    }


def test_a_pool_has_every_gene_with_its_own_counts(blood_counts):
    parts = {name: blood_counts[k::3] for k, name in enumerate("abc")}
    expected = lg.pool(parts).to_df()
    filtered = {name: raw[:, np.ravel((raw.X > 0).sum(axis=0)) >= 9] for name, raw in parts.items()}
    filtered["b"] = filtered["b"][:, ::-1]
    pooled = lg.pool(filtered)
    assert set(pooled.var_names) == set().union(*(raw.var_names for raw in filtered.values()))
    for name, raw in filtered.items():
        own = pooled.to_df()[pooled.obs["localgenes_sample"] == name]
        np.testing.assert_array_equal(own[raw.var_names], expected.loc[own.index, raw.var_names])
        lacks = pooled.var["localgenes_unlisted_in"].str.contains(f'"{name}"').astype(bool)
        assert set(pooled.var_names[lacks]) == set(own.columns) - set(raw.var_names) != set()


def test_names_that_excel_or_r_changed_are_matched_where_only_one_reading_exists(clean):
    right = ["SEPT2", "MARCH5", "HLA-DRX", "7SK", "MARCH1", "MARC1"]
    mangled = ["2-Sep", "Mar-05", "HLA.DRX", "X7SK", "1-Mar", "1-Mar-1"]
    parts = {"changed": clean[:30].copy(), "whole": clean[30:].copy()}
    for raw, names in zip(parts.values(), (mangled, right), strict=True):
        raw.var_names = [*names, *clean.var_names[6:]]
    pooled = lg.pool(parts).to_df()
    np.testing.assert_array_equal(pooled[right[:4]], clean.X[:, :4].toarray())
    assert set(pooled.columns) - set(clean.var_names) == {*right, "1-Mar", "1-Mar-1"}


@pytest.mark.parametrize("lacking", [2, 6])
def test_abundant_genes_that_some_files_lack_make_no_program_and_no_change(lacking):
    programs = programs_of(alike(lacking, ABUNDANT))
    assert not set(ABUNDANT) & set(programs.genes.index)
    levels = programs.by_sample.query("cells == 'all'").groupby("sample")["level"].mean()
    expected = programs_of(alike(12, ABUNDANT)).by_sample.query("cells == 'all'")
    shift = (levels - expected.groupby("sample")["level"].mean())[SHEET.index]
    assert np.ptp(shift) < 0.1
    assert not lg.program_changes(programs, SHEET, "arm", levels=["x", "y"])["significant"].any()


@pytest.mark.parametrize("missing", [10, 20])
def test_a_program_is_read_by_the_genes_that_all_have_or_not_in_those_samples(missing):
    programs = programs_of(alike(3, PROGRAMS["b"][:missing]))
    number = programs.genes.loc["b0", "program"]
    own = programs.by_sample.query("program == @number and cells == 'all'").set_index("sample")
    assert list(own.index[own["share"].isna()]) == ([] if missing == 10 else ["s0", "s1", "s2"])
    assert own["share"].dropna().between(0.18, 0.42).all()
    assert ("s0, s1, s2" in programs.summary.loc[number, "flags"]) == (missing == 20)
    changes = lg.program_changes(programs, SHEET, "arm", levels=["x", "y"])
    assert changes.query("program == @number")["n_samples"].max() == (12 if missing == 10 else 9)
    assert not changes["significant"].any()


def test_a_module_that_most_files_of_a_condition_lack_is_not_a_difference():
    samples = alike(5, PROGRAMS["b"])
    first, second = (
        lg.preprocess(lg.pool({name: samples[name] for name in SHEET.index[SHEET["arm"] == arm]}))
        for arm in "yx"
    )
    result = lg.dicolo(first, second, variable_genes=40, metacells=60, screened_genes=150)
    assert not set(PROGRAMS["b"]) & set(result.genes.index)
    assert not result.modules["significant"].any()
    unscored = lg.unscored_genes(second, lg.lmd(second, permutations=0))["reason"]
    assert set(unscored[PROGRAMS["b"]]) == {"not listed in many samples' files"}


@pytest.mark.parametrize("form", [dict, pd.Series])
def test_unknown_donors_are_not_one_donor_and_zero_is_a_name(clean, form):
    samples = {name: clean[k::6] for k, name in enumerate("abcdef")}
    pooled = lg.pool(samples, form({"a": 0, "b": 0.0, "c": "NA", "d": np.nan, "e": None}))
    assert list(donors_of(pooled)[::10]) == ["0", "0", "c", "d", "e", "f"]
    pooled.obs["localgenes_donor"] = [7.0] * 40 + [np.nan] * 20
    assert list(donors_of(pooled)[::10]) == ["7"] * 4 + ["e", "f"]
    with pytest.raises(lg.InputError, match="`donors` names 'A', which is not a sample"):
        lg.pool(samples, form({"A": "x"}))
