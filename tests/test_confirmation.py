"""The parts of DiCoLo's test, against plain formulas and simulations."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from study import simulated_sample

import localgenes as lg
from localgenes.differential.condition import Condition, counted
from localgenes.differential.confirmation.crossfit import (
    Confirmation,
    allowing_for_folds,
    weighted_q_values,
)
from localgenes.differential.confirmation.depth import at_one_depth
from localgenes.differential.confirmation.donors import Donors
from localgenes.differential.confirmation.evidence import Evidence, HeldOut
from localgenes.differential.confirmation.margin import MARGIN, exceeds
from localgenes.differential.counted import Chance, Counted, detection_chances
from localgenes.differential.discovery.cells import DiscoveryCells
from localgenes.differential.discovery.state import fit_state
from localgenes.differential.folds import split_cells


def plain(counts):
    counts = sparse.csr_matrix(counts, dtype=np.float32)
    return Counted(counts, counts.toarray().sum(axis=1), np.zeros(counts.shape[0], int))


def condition_of(name, sizes):
    samples = {f"{name} {donor}": simulated_sample(0, size) for donor, size in sizes.items()}
    return Condition(lg.preprocess(lg.pool(samples, dict(zip(samples, sizes, strict=True)))), name)


def skewed(rng, cells, share):
    return rng.normal(0, 0.1, cells) + (rng.random(cells) < share) * rng.exponential(2, cells)


@pytest.mark.parametrize("sizes", [(1000, 100), (100, 1000), (300, 300)])
def test_p_values_are_uniform_at_the_null_boundary(sizes):
    rng = np.random.default_rng(0)
    p_values = [
        exceeds(rng.normal(0.5 * MARGIN, 1, sizes[0]), rng.normal(0.5, 1, sizes[1]))
        for _ in range(600)
    ]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


@pytest.mark.parametrize("sizes", [(1000, 100), (100, 1000), (300, 300)])
@pytest.mark.parametrize("share", [0.02, 0.1])
@pytest.mark.parametrize("folds", [2, 10])
def test_evidence_in_a_few_cells_keeps_the_error_rate_at_the_boundary(sizes, share, folds):
    rng = np.random.default_rng(0)
    draws = (
        Evidence(skewed(rng, sizes[0], MARGIN * share), skewed(rng, sizes[1], share))
        for _ in range(400)
    )
    calls = sum(Confirmation(evidence, folds, found=folds).p_value < 0.05 for evidence in draws)
    assert calls <= stats.binom.ppf(0.99, 400, 0.05)


def test_pooling_folds_allows_for_their_dependence():
    noise = np.random.default_rng(0).normal(size=(2000, 10, 200))
    fitted = noise.sum(axis=1, keepdims=True) - noise
    z = ((noise * fitted).sum(axis=2) / np.linalg.norm(fitted, axis=2)).sum(axis=1) / np.sqrt(10)
    assert (stats.norm.sf(z) < 0.05).mean() > 0.1
    allowed = np.array([allowing_for_folds(p, 10, 10) for p in stats.norm.sf(z)])
    assert (allowed < 0.05).mean() == pytest.approx(0.05, abs=0.015)
    assert allowing_for_folds(0.01, 1, 10) == pytest.approx(0.01)


def test_q_values_are_benjamini_hochbergs_of_the_weighted_p_values():
    p_values = np.array([0.001, 0.02, 0.03, 0.5])
    np.testing.assert_allclose(
        weighted_q_values(p_values, np.full(4, 0.25)), stats.false_discovery_control(p_values)
    )
    np.testing.assert_allclose(
        weighted_q_values(p_values, np.array([0.1, 0.25, 0.05, 0])), [0.01, 0.04, 0.2, 1]
    )


def test_a_cells_own_count_of_a_gene_does_not_change_its_prediction():
    counts, genes = simulated_sample(0, 400, 0.3).X.toarray(), np.arange(80, 100)
    found_in = DiscoveryCells(plain(counts[:300]), counts.sum(axis=1))
    state, altered = fit_state(found_in, genes), counts[300:].copy()
    altered[:, genes[0]] = 9 * (altered[:, genes[0]] == 0)
    before, after = (
        HeldOut(plain(own), genes).predictions(found_in, state) for own in (counts[300:], altered)
    )
    np.testing.assert_allclose(before[:, 0], after[:, 0], atol=1e-5)
    assert abs(before - after)[:, 1:].max() > 0.1


def test_thinning_matches_depth_and_detects_as_often_as_its_chances_say():
    counts = np.random.default_rng(0).poisson(2, (2000, 50)) * np.array([1, 0.4] * 25)
    deep, shallow = plain(counts), plain(np.random.default_rng(1).poisson(0.7, (500, 50)))
    thin, same = at_one_depth([deep, shallow], [0])
    assert thin.depth.mean() == pytest.approx(shallow.depth.mean(), rel=0.02)
    assert (same.counts != shallow.counts).nnz == 0
    chances = detection_chances(
        deep.counts, np.full(2000, shallow.depth.mean() / deep.depth.mean())
    )
    assert thin.counts.nnz == pytest.approx(chances.sum(), rel=0.02)


def test_fractional_counts_keep_their_depth():
    raw = simulated_sample(0, 100)
    raw.X.data[::20] -= 0.999
    condition = Condition(lg.preprocess(raw))
    cells = counted([condition, condition], "X_pca")[1][0]
    np.testing.assert_allclose(cells.depth, raw.X.toarray().sum(axis=1), rtol=1e-5)


def test_chance_follows_depth_as_poisson_counts_do():
    rng = np.random.default_rng(0)
    depth, rates = np.linspace(500, 3000, 16).repeat(250), np.array([1e-4, 1e-3, 3e-3])
    detected = sparse.csr_matrix(rng.poisson(np.outer(depth, rates)) > 0, dtype=np.float32)
    chance = Chance.fit(detected, depth, np.zeros(4000, int))
    expected = 1 - np.exp(-np.outer(depth, rates))
    np.testing.assert_allclose(chance.by_stratum[chance.stratum], expected, atol=0.02)


def test_a_donor_is_in_one_fold_and_every_fold_has_both_conditions():
    conditions = [
        condition_of("a", {"p": 900, "q": 45, "r": 50, "s": 5}),
        condition_of("b", {"p": 10, "q": 300, "t": 60, "u": 70}),
    ]
    folds = split_cells(conditions, 0.1, 0)
    donors = np.concatenate([own.units for own in conditions])
    assert pd.Series(np.concatenate(folds)).groupby(donors).nunique().eq(1).all()
    assert [len(own) == 3 and min(own) >= 40 for own in map(np.bincount, folds)] == [True, True]


def test_without_replicates_the_cells_are_dealt_evenly():
    conditions = [condition_of("a", {"p": 103}), condition_of("b", {"q": 200, "r": 20})]
    first, second = split_cells(conditions, 0.1, 0)
    assert set(np.bincount(first)) == {10, 11}
    assert list(np.bincount(second[200:])) == [2] * 10


@pytest.mark.parametrize(
    ("others", "t_test", "least"),
    [("efgh", stats.ttest_ind, 1 / 70), ("abcd", stats.ttest_rel, 1 / 16)],
)
def test_the_test_across_donors_is_the_t_test(others, t_test, least):
    conditions = [
        condition_of(n, dict.fromkeys(own, 50)) for n, own in (("x", "abcd"), ("y", others))
    ]
    own, other = np.array([0.3, 0.5, 0.2, 0.45]), np.array([0.1, 0.2, 0.05, 0.1])
    module = Confirmation(Evidence(own.repeat(50), other.repeat(50)), folds=4, found=4)
    expected = allowing_for_folds(t_test(own, other, alternative="greater").pvalue, 4, 4)
    assert Donors(conditions).p_value(module) == pytest.approx(expected)
    assert Donors(conditions).least_permutation_p == least
