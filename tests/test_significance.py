"""Small seeded versions of the calibration trials, and the tests' own arithmetic."""

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, named, snakemake
from scipy import stats

import localgenes as lg
from localgenes.benchmark.calibration import TRIALS
from localgenes.benchmark.metrics import auroc, morans_i
from localgenes.benchmark.trial import Run
from localgenes.io.rule_files import read_table, write_h5ad
from localgenes.markers.flags import technical_flags
from localgenes.project.benchmark import Dataset


def measures(trial, raw, seeds, **run):
    rows = [row for seed in seeds for row in TRIALS[trial](Run(raw, seed, **run))]
    return pd.DataFrame(rows).groupby(["measure", "arm"])["value"].mean()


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
        "preprocess: {pcs: 5}\ngraph: {neighbors: 12}\nlmd: {min_cells: 60}\n"
    )
    snakemake(tmp_path, "calibration", "--configfile", "my.yaml")
    summary = read_table(tmp_path / "results/calibration/summary.tsv")
    settings = {"preprocess": {"pcs": 5}, "graph": {"neighbors": 12}, "lmd": {"min_cells": 60}}
    expected = measures("decoys", blood_counts, range(2), settings=settings)
    np.testing.assert_allclose(summary["mean"], expected)
    run = Run(blood_counts, 0, settings=settings)
    adata = lg.preprocess(blood_counts, pcs=5)
    markers = lg.lmd(adata, graph=lg.cell_graph(adata, neighbors=12), min_cells=60)
    pd.testing.assert_frame_equal(run.markers(run.preprocessed(blood_counts)), markers)


def test_a_setting_that_equals_a_default_reaches_the_benchmarks_beside_the_papers(tmp_path):
    (tmp_path / "a.h5ad").touch()
    (tmp_path / "my.yaml").write_text(
        "benchmark: {datasets: {a: {path: a.h5ad}}}\ndicolo: {procedure: paper, holdout: 0.1}"
    )
    (tmp_path / "Snakefile").write_text(
        f'include: "{ROOT}/Snakefile"\nprint("holdout is", rules.run_trial.params.dicolo["holdout"])'
    )
    printed = snakemake(tmp_path, "--list-rules", "--configfile", "my.yaml", root=tmp_path)
    assert "holdout is 0.1" in printed
