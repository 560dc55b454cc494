"""A small project with subsets, pooled samples and odd names, run through Snakemake."""

import hashlib
import shutil

import anndata
import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import ROOT, named, planned_jobs, snakemake, write_10x, write_project

import localgenes as lg
from localgenes.io.rule_files import read_table, write_h5ad
from localgenes.preprocessing.scores import CYCLE_GENES

ODD_GENE, ODD_TERM = '$<b>"x"_^$', "</script><b>it's</b> & more"
CONFIG = ("--configfile", "my.yaml")
SETTINGS = {
    "results": "my results",
    "seed": 3,
    "cell_cycle": True,
    "preprocess": {"pcs": 12, "min_genes": 190},
    "graph": {"kind": "snn", "neighbors": 7},
    "dicolo": {"variable_genes": 60, "metacells": 120, "screened_genes": 200},
    "modules": {"resamples": 2},
    "signatures": {"mine": "in put/markers.csv"},
    "enrichment": {"gene_sets": {"odd": "in put/sets.gmt"}},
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
    {"sample": "third one", "path": "in put/many.h5ad", "condition": "b", "split_by": "batch"},
    {"sample": "tiny", "path": "in put/many.h5ad", "condition": "b", "split_by": "batch"},
]


def digests(folder):
    return {p: hashlib.sha256(p.read_bytes()).digest() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def project(tmp_path_factory, blood_counts):
    folder = tmp_path_factory.mktemp("project")
    raw = blood_counts.copy()
    raw.obs["is_b"] = raw.obs["cell_type"] == "CD19+ B"
    raw.var_names = raw.var_names.str.replace("CD79A", ODD_GENE).str.replace("GNLY", "NA")
    write_10x(raw[100:400], folder / "in put/second")
    write_h5ad(raw[:350].copy(), folder / "in put/first.h5ad")
    many = raw[380:].copy()
    many.obs["batch"] = ["tiny"] * 12 + ["third one"] * 308
    write_h5ad(many, folder / "in put/many.h5ad")
    (folder / "in put/markers.csv").write_text(
        "Cell type;Gene\nB;MS4A1\nB;CD79B\nB;BANK1\nB;BLK\nnone;XYZ\n"
    )
    (folder / "in put/sets.gmt").write_text(
        f"{ODD_TERM}\t\tMS4A1\tCD79B\tBANK1\tBLK\tSPIB\tFCRLA\n"
    )
    write_project(folder, ROWS, **SETTINGS)
    before = digests(folder / "in put")
    snakemake(folder, *CONFIG)
    assert digests(folder / "in put") == before
    return folder


@pytest.fixture(scope="module")
def samples(project):
    samples = {row["sample"]: lg.read(project / row["path"]) for row in ROWS}
    samples["001"] = lg.subset_cells(samples["001"], **SETTINGS["subsets"]["no_b"])
    return samples | lg.split(samples["tiny"], "batch")


def preprocessed(raw):
    return lg.preprocess(raw, **SETTINGS["preprocess"])


def assert_same(path, table):
    stored = read_table(path)
    pd.testing.assert_frame_equal(
        stored, table.astype(stored.dtypes), check_exact=True, check_index_type=False
    )


@pytest.mark.parametrize("name", ["001", "NA", "third one"])
def test_lmd_rules_give_the_numbers_of_the_api(project, samples, name):
    adata = preprocessed(samples[name])
    markers = lg.lmd(adata, graph=lg.cell_graph(adata, **SETTINGS["graph"]), seed=3)
    folder = project / "my results/lmd" / name
    assert_same(folder / "genes.tsv", markers)
    np.testing.assert_allclose(read_table(folder / "profiles.tsv").sum(axis=1), markers["score"])
    modules = lg.find_modules(adata, markers, seed=3)
    assert modules["module"].nunique() >= 3
    assert_same(folder / "modules.tsv", modules)
    activity = lg.module_activity(adata, modules, seed=3)
    np.testing.assert_array_equal(read_table(folder / "activity.tsv"), activity)
    handed = anndata.read_h5ad(project / f"my results/handover/{name}.h5ad")
    cells = read_table(project / f"my results/handover/{name}.cells.tsv")
    assert list(cells.index) == list(handed.obs_names) == list(adata.obs_names)
    assert list(cells["module_2"]) == list(handed.obs["module_2"]) == list(activity[2])
    assert handed.var["lmd_score"].dropna().to_dict() == markers["score"].to_dict()
    drawn = read_table(folder / "figures/top_genes.tsv").iloc[:, 2:]
    np.testing.assert_allclose(drawn, adata[:, drawn.columns].to_df(), rtol=1e-6)
    assert list(modules.loc[drawn.columns[:3], "module"]) == [1, 2, 3]
    unscored = read_table(folder / "unscored.tsv")["reason"]
    assert handed.var["lmd_unscored"].dropna().to_dict() == unscored.to_dict()
    assert len(unscored) == adata.n_vars - len(markers)


@pytest.mark.parametrize(("own", "other"), ["ab", "ba"])
def test_dicolo_rules_give_the_numbers_of_the_api(project, samples, own, other):
    members = {"a": ["001"], "b": ["NA", "third one", "tiny"]}
    first, second = (
        preprocessed(
            lg.subset_cells(lg.pool({name: samples[name] for name in members[c]}), gene="LTB")
        )
        for c in (own, other)
    )
    result = lg.dicolo(
        first, second, include=["LYZ"], names=(own, other), seed=3, **SETTINGS["dicolo"]
    )
    assert "LYZ" in result.genes.index
    assert_same(project / "my results/dicolo/a vs b" / own / "genes.tsv", result.genes)
    modules = read_table(project / "my results/dicolo/a vs b" / own / "modules.tsv")
    assert list(modules["q_value"]) == list(result.modules["q_value"])
    assert list(modules["replication"]) == list(result.modules["replication"])
    folds = read_table(project / "my results/dicolo/a vs b/folds.tsv")
    assert list(folds.loc[own, "fold"]) == list(result.folds["fold"][: first.n_obs])


def test_a_small_sample_is_named_and_left_out(project):
    checks = read_table(project / "my results/checks/samples.tsv")
    assert checks["analysed"].to_dict() == {
        "001": True,
        "NA": True,
        "third one": True,
        "tiny": False,
    }
    assert checks.loc["tiny", "cells"] == 12
    assert not (project / "my results/lmd/tiny").exists()


def test_phases_are_not_written_from_three_genes(project):
    assert "phase" not in read_table(project / "my results/handover/NA.cells.tsv")
    report = (project / "my results/report.html").read_text()
    assert "Cell-cycle phases are left out, because the data have 2 S-phase" in report
    assert "Tirosh" not in report


def test_a_signature_is_scored_on_every_sample_and_matched(project):
    summary = read_table(project / "my results/across/modules.tsv")
    shares = summary.loc["mine:B", ["share:001", "share:NA", "share:third one"]]
    assert summary.loc["mine:B", "status"] == "shared"
    assert shares.iloc[0] < 0.03 < shares.iloc[1:].min() / 2  # 001 has lost its labelled B cells
    assert summary.loc["mine:none", "status"] == "not localized"
    match = read_table(project / "my results/across/samples/NA/modules.tsv").loc["mine:B"]
    assert match["jaccard"] > 0.6
    assert (
        read_table(project / "my results/across/catalogue.tsv")
        .loc["MS4A1", "module"]
        .isin([match["match"]])
        .any()
    )


def test_snakemakes_own_report_has_captions_and_categories(project):
    snakemake(project, *CONFIG, "--report", "own.html")
    text = (project / "own.html").read_text()
    assert "Genes up to the bend" in text
    assert "a vs b (a)" in text


def test_one_more_sample_reruns_only_what_depends_on_it(project, tmp_path):
    copy = shutil.copytree(project, tmp_path / "copy")
    shutil.copy(copy / "in put/first.h5ad", copy / "in put/new.h5ad")
    write_project(copy, [*ROWS, {"sample": "new", "path": "in put/new.h5ad"}], **SETTINGS)
    snakemake(copy, "check_inputs", *CONFIG)
    jobs = planned_jobs(copy, *CONFIG)
    assert (jobs["score_genes"], jobs["find_modules"], jobs["project_modules"]) == (1, 1, 4)
    assert not {"solve_transport", "read_shared_file"} & set(jobs)


def test_transport_logs_its_pairs_estimate_and_progress(project):
    genes = len(read_table(project / "my results/dicolo/a vs b/tested_genes.tsv"))
    logs = project / "my results/logs/dicolo/a vs b/a"
    exact = np.load(project / "my results/dicolo/a vs b/a/distances.npz")["exact"]
    assert 0 < (pairs := np.triu(exact, 1).sum()) < genes * (genes - 1) // 2
    assert f"{pairs:,} pairs of {genes} genes" in (logs / "plan_transport.log").read_text()
    shard = (logs / "solve_transport_1_of_2.log").read_text()
    assert "about" in shard
    assert "pairs done" in shard


def test_a_removed_sample_and_contrast_leave_no_file_and_the_users_own_stay(project, tmp_path):
    copy = shutil.copytree(project, tmp_path / "copy")
    results = copy / "my results"
    (results / "lmd/NA/my notes.txt").write_text("mine")
    fewer = {"contrasts": {}, "signatures": {}, "programs": {"activate": False}}
    write_project(copy, ROWS[:1], **SETTINGS | fewer)
    snakemake(copy, *CONFIG)
    left = [str(path.relative_to(results)) for path in results.rglob("*") if path.is_file()]
    gone = ("NA", "third one", "tiny", "dicolo", "programs", "study/", "inputs/")
    assert [name for name in left if any(part in name for part in gone)] == ["lmd/NA/my notes.txt"]
    assert (results / "lmd/001/genes.tsv").read_bytes() == (
        project / "my results/lmd/001/genes.tsv"
    ).read_bytes()
    assert planned_jobs(copy, *CONFIG) == {}


def test_a_second_run_does_nothing(project):
    assert planned_jobs(project, *CONFIG) == {}


@pytest.mark.parametrize(
    ("section", "change", "first_rule", "spared"),
    [
        ("lmd", {"permutations": 1000}, "score_genes", ["build_graph", "solve_transport"]),
        ("graph", {"neighbors": 8}, "build_graph", ["preprocess_sample", "solve_transport"]),
        ("dicolo", {"max_fdr": 0.1}, "compare_conditions", ["solve_transport", "score_genes"]),
        ("dicolo", {"variable_genes": 50}, "solve_transport", ["build_cell_cost", "score_genes"]),
        ("dicolo", {"neighbors": 12}, "solve_transport", ["preprocess_condition", "score_genes"]),
        ("modules", {"min_size": 8}, "find_modules", ["score_genes", "solve_transport"]),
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
    snakemake(tmp_path, *target)
    everything = dict.fromkeys(
        ["read_sample", "preprocess_sample", "build_graph", "score_genes"], 1
    )
    for module, expected in [
        ("plotting/style", {}),
        ("markers/sinkhorn", {"score_genes": 1}),
        ("settings", everything),
    ]:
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


def test_a_new_project_has_a_dry_run(tmp_path, blood_counts):
    write_h5ad(blood_counts.copy(), tmp_path / "a.h5ad")
    write_project(tmp_path, [{"sample": "a", "path": "a.h5ad"}])
    assert planned_jobs(tmp_path, *CONFIG) == {"check_inputs": 1, "write_report": 1}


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


def test_broken_files_stop_the_run_with_all_problems_before_any_analysis(tmp_path, blood_counts):
    write_h5ad(blood_counts.copy(), tmp_path / "good.h5ad")
    (tmp_path / "cut.h5ad").write_bytes((tmp_path / "good.h5ad").read_bytes()[:5000])
    write_h5ad(named(np.random.default_rng(0).normal(size=(300, 50))), tmp_path / "scaled.h5ad")
    write_project(
        tmp_path, [{"sample": name, "path": f"{name}.h5ad"} for name in ("good", "cut", "scaled")]
    )
    output = snakemake(tmp_path, *CONFIG, check=False)
    assert "sample 'cut': cut.h5ad: it may be truncated" in output
    assert "sample 'scaled': scaled.h5ad: there are no counts" in output
    assert not (tmp_path / "results/samples").exists()


def test_the_workflow_runs_as_a_module_past_an_unusable_sample_and_with_no_modules(tmp_path):
    noise = named(np.random.default_rng(0).poisson(np.geomspace(0.02, 3, 60), (220, 60)) * 1.0)
    noise.var_names = [*noise.var_names[:40], *CYCLE_GENES["S"][:10], *CYCLE_GENES["G2M"][:10]]
    write_h5ad(noise, tmp_path / "noise.h5ad")
    write_h5ad(named(np.ones((220, 60))), tmp_path / "same.h5ad")
    (tmp_path / "sets.gmt").write_text("some\t\tg20\tg21\tg22\n")
    settings = {"modules": {"min_size": 50}, "enrichment": {"gene_sets": {"own": "sets.gmt"}}}
    rows = [{"sample": name, "path": f"{name}.h5ad"} for name in ("noise", "same")]
    write_project(tmp_path, rows, cell_cycle=True, programs={"activate": False}, **settings)
    (tmp_path / "Snakefile").write_text(
        'configfile: "my.yaml"\n'
        f'module localgenes:\n    snakefile: "{ROOT}/Snakefile"\n    config: config\n'
        "use rule * from localgenes\n"
    )
    snakemake(tmp_path, root=tmp_path)
    folder = tmp_path / "results/lmd/noise"
    assert (folder / "modules.tsv").read_text() == "gene\tmodule\n"
    assert (folder / "enrichment.tsv").read_text().startswith("module\tcollection\tterm")
    assert not (read_table(folder / "genes.tsv")["q_value"] < 0.05).any()
    report = (tmp_path / "results/report.html").read_text()
    assert "They form 0 modules" in report
    assert "of its own: all cells are identical" in report
    phases = read_table(tmp_path / "results/handover/noise.cells.tsv")["phase"]
    assert list(phases) == list(lg.cell_cycle(lg.preprocess(noise))["phase"])
