"""A small project with subsets, pooled samples and odd names, run through Snakemake."""

import hashlib
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import ROOT, named, planned_jobs, snakemake, write_10x, write_project

import localgenes as lg
from localgenes.io.store import read_table, write_h5ad

CONFIG = ("--configfile", "my.yaml")
SETTINGS = {
    "results": "my results",
    "seed": 3,
    "preprocess": {"pcs": 12, "min_genes": 190},
    "graph": {"kind": "snn", "neighbors": 7},
    "dicolo": {"variable_genes": 60, "metacells": 120},
    "transport": {"shards": 2},
    "subsets": {
        "no_b": {"column": "is_b", "values": ["False"]},
        "ltb": {"gene": "LTB"},
    },
    "contrasts": {"a vs b": {"conditions": ["a", "b"], "subset": "ltb", "include": ["LYZ"]}},
}
ROWS = [
    {"sample": "001", "path": "in put/first.h5ad", "condition": "a", "subset": "no_b"},
    {"sample": "NA", "path": "in put/second", "condition": "b"},
    {"sample": "third one", "path": "in put/third.h5ad", "condition": "b"},
]


def digests(folder):
    return {p: hashlib.sha256(p.read_bytes()).digest() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def project(tmp_path_factory, blood_counts):
    folder = tmp_path_factory.mktemp("project")
    raw = blood_counts.copy()
    raw.obs["is_b"] = raw.obs["cell_type"] == "CD19+ B"
    raw.var_names = raw.var_names.str.replace("CD79A", '$<b>"x"_^$').str.replace("GNLY", "NA")
    write_10x(raw[100:400], folder / "in put/second")
    write_h5ad(raw[:350].copy(), folder / "in put/first.h5ad")
    write_h5ad(raw[380:].copy(), folder / "in put/third.h5ad")
    write_project(folder, ROWS, **SETTINGS)
    before = digests(folder / "in put")
    snakemake(folder, *CONFIG)
    assert digests(folder / "in put") == before
    return folder


@pytest.fixture(scope="module")
def samples(project):
    samples = {row["sample"]: lg.read(project / row["path"]) for row in ROWS}
    samples["001"] = lg.subset_cells(samples["001"], **SETTINGS["subsets"]["no_b"])
    return samples


def preprocessed(raw):
    return lg.preprocess(raw, **SETTINGS["preprocess"])


def assert_same(path, table):
    stored = read_table(path)
    pd.testing.assert_frame_equal(
        stored, table.astype(stored.dtypes), check_exact=True, check_index_type=False
    )


@pytest.mark.parametrize("name", [row["sample"] for row in ROWS])
def test_lmd_rules_give_the_numbers_of_the_api(project, samples, name):
    adata = preprocessed(samples[name])
    markers = lg.lmd(adata, graph=lg.cell_graph(adata, **SETTINGS["graph"]))
    folder = project / "my results/lmd" / name
    assert_same(folder / "genes.tsv", markers)
    np.testing.assert_allclose(read_table(folder / "profiles.tsv").sum(axis=1), markers["score"])
    drawn = read_table(folder / "figures/top_genes.tsv").iloc[:, 2:]
    np.testing.assert_allclose(drawn, adata[:, markers.index[:12]].to_df(), rtol=1e-6)


@pytest.mark.parametrize(("own", "other"), ["ab", "ba"])
def test_dicolo_rules_give_the_numbers_of_the_api(project, samples, own, other):
    members = {"a": ["001"], "b": ["NA", "third one"]}
    first, second = (
        preprocessed(
            lg.subset_cells(lg.pool({name: samples[name] for name in members[c]}), gene="LTB")
        )
        for c in (own, other)
    )
    result = lg.dicolo(first, second, include=["LYZ"], seed=3, **SETTINGS["dicolo"])
    assert "LYZ" in result.genes.index
    assert_same(project / "my results/dicolo/a vs b" / own / "genes.tsv", result.genes)


def test_transport_logs_its_pairs_estimate_and_progress(project):
    genes = len(read_table(project / "my results/dicolo/a vs b/tested_genes.tsv"))
    logs = project / "my results/logs/dicolo/a vs b/a"
    assert (
        f"{genes * (genes - 1) // 2:,} pairs of {genes} genes"
        in (logs / "plan_transport.log").read_text()
    )
    shard = (logs / "solve_transport_1_of_2.log").read_text()
    assert "about" in shard
    assert "pairs done" in shard


def test_a_second_run_does_nothing(project):
    assert planned_jobs(project, *CONFIG) == {}


@pytest.mark.parametrize(
    ("section", "change", "first_rule", "spared"),
    [
        ("lmd", {"min_cells": 5}, "score_genes", ["build_graph", "solve_transport"]),
        ("graph", {"neighbors": 8}, "build_graph", ["preprocess_sample", "solve_transport"]),
        ("dicolo", {"max_fdr": 0.1}, "compare_conditions", ["solve_transport", "score_genes"]),
        ("dicolo", {"variable_genes": 50}, "solve_transport", ["build_cell_cost", "score_genes"]),
        ("dicolo", {"metacells": 99}, "solve_transport", ["preprocess_condition", "score_genes"]),
        ("preprocess", {"pcs": 9}, "preprocess_condition", ["read_sample"]),
    ],
)
def test_a_setting_reruns_what_depends_on_it(project, section, change, first_rule, spared):
    changed = project / "changed.yaml"
    changed.write_text(yaml.safe_dump({section: change}))
    jobs = planned_jobs(project, *CONFIG, changed)
    assert first_rule in jobs
    assert not set(spared) & set(jobs)


def test_a_lost_shard_is_the_only_one_solved_again(project, tmp_path):
    copy = shutil.copytree(project, tmp_path / "copy")
    folder = copy / "my results/dicolo/a vs b/a"
    for lost in ("transport/shard_2_of_2.npz", "distances.npz", "genes.tsv"):
        (folder / lost).unlink()
    assert planned_jobs(copy, *CONFIG)["solve_transport"] == 1


def test_editing_the_package_reruns_only_the_rules_that_use_that_code(tmp_path, blood_counts):
    clone = tmp_path / "clone"
    for name in ("rules", "scripts", "envs", "workflow"):
        shutil.copytree(ROOT / name, clone / name)
    shutil.copy(ROOT / "Snakefile", clone)
    write_h5ad(blood_counts.copy(), tmp_path / "a.h5ad")
    write_project(tmp_path, [{"sample": "a", "path": "a.h5ad"}])
    target = ("results/lmd/a/genes.tsv", *CONFIG)
    snakemake(tmp_path, *target, root=clone)
    for module, expected in [("plotting/style", {}), ("markers/sinkhorn", {"score_genes": 1})]:
        with open(clone / f"workflow/localgenes/{module}.py", "a") as file:
            file.write("EDITED = True\n")
        assert planned_jobs(tmp_path, *target, root=clone) == expected


def test_a_failed_job_names_the_sample_logs_the_traceback_and_leaves_no_output(tmp_path):
    write_h5ad(
        named(np.random.default_rng(0).poisson(2, (300, 200)).astype(float)), tmp_path / "a.h5ad"
    )
    write_project(tmp_path, [{"sample": "mine", "path": "a.h5ad"}], lmd={"max_share": 0.01})
    output = snakemake(tmp_path, "results/lmd/mine/genes.tsv", *CONFIG, check=False)
    assert "sample 'mine': too few cells or genes" in output
    assert "Traceback" in (tmp_path / "results/logs/lmd/mine/score_genes.log").read_text()
    assert not list((tmp_path / "results").glob("lmd/mine/*"))


def test_a_bad_sheet_stops_the_run_before_any_job(tmp_path):
    write_project(
        tmp_path,
        [{"sample": "a", "path": "gone.h5ad", "condition": "wt"}],
        contrasts={"c": {"conditions": ["wt", "ko"]}},
    )
    output = snakemake(tmp_path, *CONFIG, check=False)
    assert "no sample has the condition 'ko'" in output
    assert "sample 'a': there is no file" in output
    assert "Traceback" not in output
    assert not (tmp_path / "results").exists()
