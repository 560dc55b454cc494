"""Finding a study's programs, and reading them in cells and samples."""

import numpy as np
import pandas as pd
import pytest
from helpers import jaccard, named
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from statsmodels.multivariate.factor_rotation import rotate_factors
from study import PROGRAMS, programs_of, real_study

import localgenes as lg
from localgenes.benchmark.program_trials import best_cosines
from localgenes.benchmark.simulation import thinned
from localgenes.preprocessing.normalize import molecules_of
from localgenes.programs.detection import detection_chances
from localgenes.programs.discovery import even_draw
from localgenes.programs.factors import Correlations, signal_spectrum, varimax
from localgenes.programs.find import measure_programs
from localgenes.programs.readings import _chances_of_at_least
from localgenes.programs.summary import with_names


def numbers(programs):
    return {name: programs.genes.loc[genes[0], "program"] for name, genes in PROGRAMS.items()}


def test_the_planted_programs_are_found_and_no_others(study):
    programs = study[2]
    assert len(programs.summary) == len(PROGRAMS)
    for name, number in numbers(programs).items():
        genes = programs.genes[programs.genes["program"] == number]
        assert set(genes.index[:20]) == set(PROGRAMS[name])
        assert genes["weight"].is_monotonic_decreasing


def test_a_state_is_on_in_its_own_cells_and_its_lineage_in_all_of_the_type(study):
    programs, number = study[2], numbers(study[2])
    state, in_type = programs.obs["state"], programs.obs["cell_type"] == "A"
    for name, truth in (("state", state), ("a", in_type)):
        active = programs.activity.index[programs.activity[number[name]] > 0.5]
        assert jaccard(active, truth.index[truth]) > 0.9


def test_programs_are_named_and_recur_or_are_private(study):
    programs, number = study[2], numbers(study[2])
    summary = programs.summary.loc[list(number.values())].set_axis(list(number))
    assert summary["cell_type"].tolist() == ["A", "B/b", "C", "A", "", ""]
    assert summary["private_to"].tolist() == ["", "", "", "", "", "d0"]
    assert summary.loc["private", "samples"] == "d0_none, d0_low, d0_high"
    assert summary.loc["a", "n_samples"] == 12
    terms = lg.enrich(programs.genes, {"known": PROGRAMS["c"]}, programs.markers.index)
    first = ", ".join(programs.genes.index[programs.genes["program"] == number["c"]][:3])
    assert programs.with_gene_sets(terms).summary.loc[number["c"], "name"] == f"{first} (C; known)"


def test_a_set_of_a_programs_weakest_genes_does_not_name_it():
    genes = pd.DataFrame({"program": 1, "weight": 0.5}, [f"g{k}" for k in range(60)])
    sets = {"tail": genes.index[30:], "head": genes.index[:8]}
    terms = lg.enrich(genes, sets, [f"g{k}" for k in range(2000)])
    assert list(terms["term"]) == ["tail", "head"]
    summary = with_names(pd.DataFrame({"cell_type": ""}, [1]), genes, terms)
    assert summary.loc[1, "name"] == "g0, g1, g2 (head)"


def test_a_program_of_ribosomal_genes_is_flagged(study):
    renamed = {gene: f"RPL{k + 1}" for k, gene in enumerate(PROGRAMS["state"])}
    samples = {name: raw.copy() for name, raw in list(study[0].items())[3:7]}
    for raw in samples.values():
        raw.var_names = [renamed.get(gene, gene) for gene in raw.var_names]
    programs = programs_of(samples)
    flagged = programs.summary.query("flags == 'ribosomal'").index
    assert list(flagged) == [programs.genes.loc["RPL1", "program"]]


def test_programs_depend_on_neither_threads_nor_metadata_and_change_no_input(study):
    adata = lg.preprocess(lg.pool(study[0]))
    adata.obs = adata.obs.drop(columns=["cell_type", "responds", "state"])
    before = adata.copy()
    programs = lg.find_programs(adata, threads=1)
    pd.testing.assert_frame_equal(programs.genes, study[2].genes, check_exact=True)
    pd.testing.assert_frame_equal(programs.activity, study[2].activity, check_exact=True)
    assert set(programs.by_sample["cells"]) == {"all"}
    pd.testing.assert_frame_equal(adata.obs, before.obs)
    assert (adata.layers["counts"] != before.layers["counts"]).nnz == 0


@pytest.mark.parametrize(("cells", "genes"), [(60, 2000), (400, 300), (1500, 1000)])
def test_noise_at_uneven_depth_has_no_programs_and_no_changes(cells, genes):
    rng = np.random.default_rng(0)

    def noise():
        rates = np.geomspace(0.02, 3, genes) * rng.exponential(size=(cells, genes))
        return named(rng.poisson(rates * rng.lognormal(0, 0.6, (cells, 1))).astype(float))

    programs = programs_of({"a": noise(), "b": noise()})
    assert programs.genes.empty
    assert programs.activity.shape == (2 * cells, 0)
    sheet = pd.DataFrame({"group": ["x", "y"]}, ["a", "b"])
    changes = lg.program_changes(programs, sheet, "group", levels=("x", "y"))
    assert changes.empty
    assert {"effect", "q_value", "significant"} <= set(changes)


def test_with_a_named_embedding_only_genes_that_localize_in_it_enter(study):
    adata = lg.preprocess(lg.pool(study[0]))
    noise = np.random.default_rng(0).normal(0, 0.1, (adata.n_obs, 3))
    adata.obsm["X_types"] = pd.get_dummies(adata.obs["cell_type"]).to_numpy(float) + noise
    genes = lg.find_programs(adata, embedding="X_types").genes.index
    assert genes.isin(PROGRAMS["b"]).sum() == 20
    assert genes.isin(PROGRAMS["response"]).sum() < 5


def test_a_large_study_is_searched_in_an_even_draw_and_read_in_all_cells(study):
    samples = np.repeat(["a", "b", "c"], [500, 20, 300])
    assert pd.Series(samples[even_draw(samples, 220, 0)]).value_counts().to_dict() == {
        "a": 100,
        "b": 20,
        "c": 100,
    }
    programs = programs_of(study[0], max_cells=900)
    assert len(programs.activity) == 1800
    assert best_cosines(programs.genes, study[2].genes).min() > 0.9


def test_all_three_measures_are_the_same_at_a_third_of_the_depth(study):
    samples, _, found = study
    deep = lg.pool(samples)
    both = lg.preprocess(lg.pool({"deep": deep, "shallow": thinned(deep, 1 / 3, 0)}))
    table = measure_programs(both, found.genes, found.markers).by_sample.query("cells == 'all'")
    deep, shallow = (
        table.query(f"sample == '{s}'").set_index("program") for s in ("deep", "shallow")
    )
    np.testing.assert_allclose(shallow["level"], deep["level"], atol=0.06)
    np.testing.assert_allclose(shallow["share"], deep["share"], atol=0.015)
    np.testing.assert_allclose(shallow["colocalization"], deep["colocalization"], atol=0.015)


def test_a_few_failed_cells_do_not_dim_the_others(study):
    samples, _, found = study
    poor = samples["d1_low"][:12].copy()
    poor.X = sparse.vstack([poor.X[:9], poor.X[9:] * 0], "csr")
    adata = lg.preprocess(lg.pool(samples | {"poor": poor}))
    activity = measure_programs(adata, found.genes, found.markers).activity[:1800]
    np.testing.assert_allclose(activity.mean(), found.activity.mean(), rtol=0.15)


def test_logged_and_partly_fractional_counts_keep_their_depth(study):
    counted = lg.preprocess(lg.pool(study[0]))
    logged = counted.copy()
    del logged.layers["counts"]
    fractional = lg.pool(study[0])
    fractional.X.data[::20] -= 0.99
    for adata, tolerance in ((lg.preprocess(logged), 1e-4), (lg.preprocess(fractional), 0.05)):
        np.testing.assert_allclose(molecules_of(adata)[1], molecules_of(counted)[1], tolerance)


def test_by_sample_equals_the_plain_formulas(study):
    samples, _, programs = study
    number = numbers(programs)["state"]
    row = programs.by_sample.set_index(["program", "sample", "cells"]).loc[number, "d1_low", "A"]
    own = ((programs.cells["sample"] == "d1_low") & (programs.cells["label"] == "A")).to_numpy()
    genes = programs.genes.query(f"program == {number}").head(30)
    pooled = lg.pool(samples)
    counts, depth = pooled[:, genes.index].X, np.ravel(pooled.X.sum(axis=1))
    assert row["n_cells"] == own.sum()
    assert row["share"] == pytest.approx(programs.activity[number][own].mean(), 1e-5)

    shown = detection_chances(counts, depth, programs.readings.depth).toarray()[own].astype(float)
    covariance = np.cov(shown.T)[~np.eye(len(genes), dtype=bool)].mean()
    assert row["colocalization"] == pytest.approx(
        covariance / np.mean(shown.mean(axis=0) * (1 - shown.mean(axis=0))), 1e-4
    )

    rates = 1e6 * counts.toarray() / depth[:, None]
    level = np.average(rates / rates.mean(axis=0), 1, genes["weight"]) * rates.mean(axis=0).sum()
    floor = np.average(level, weights=programs.activity[number]) / 100
    assert row["level"] == pytest.approx(np.log2(level[own].mean() + floor), 1e-5)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_chances_of_at_least_equal_scipys(chances):
    ours = _chances_of_at_least(np.array([0, len(chances)]), np.array(chances), len(chances))[0]
    theirs = stats.poisson_binom(chances).sf(np.arange(len(chances) + 1) - 1)
    np.testing.assert_allclose(ours, theirs, atol=1e-12)


def test_correlations_and_their_spectrum_equal_dense_ones():
    rng = np.random.default_rng(0)
    rates = 0.2 + np.kron(rng.random((600, 3)) < 0.3, np.append(np.ones(15), np.zeros(55)))
    values = rng.poisson(rates).astype(np.float32)
    dense = values - values.mean(axis=0, dtype=float)
    for _ in range(3):
        dense /= np.sqrt((dense**2).mean(axis=0))
        dense /= np.sqrt((dense**2).mean(axis=1, keepdims=True))
    dense /= np.sqrt((dense**2).mean(axis=0))
    correlations = Correlations(sparse.csr_matrix(values), 1)
    np.testing.assert_allclose(correlations.times(np.eye(210)), dense.T @ dense / 600, atol=1e-4)
    spectrum = signal_spectrum(correlations)
    np.testing.assert_allclose(
        spectrum.values, np.linalg.eigvalsh(dense.T @ dense / 600)[:-4:-1], 1e-4
    )
    ours, theirs = (
        spectrum.vectors @ varimax(spectrum.vectors),
        rotate_factors(spectrum.vectors, "varimax")[0],
    )
    np.testing.assert_allclose(np.abs(ours.T @ theirs).max(axis=1), 1, atol=1e-3)


def test_in_leukaemia_the_cycle_recurs_and_a_clones_program_is_private(data):
    programs = programs_of(real_study(data, "vangalen_marrow_aml")[0])
    cycle, clone, partner = programs.genes.loc[["TOP2A", "POU4F1", "RUNX1T1"], "program"]
    assert programs.summary.loc[cycle, "n_samples"] > 9
    assert programs.summary.loc[cycle, "private_to"] == ""
    assert clone == partner
    assert programs.summary.loc[clone, "private_to"] == "AML707B-D0"
