"""The targets `benchmark` and `figures` on the demo, and downloads from a local server."""

import functools
import http.server
import shutil
import tarfile
import threading

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import ROOT, planned_jobs, snakemake
from PIL import Image
from scipy import stats
from test_benchmark import write_databases

import localgenes as lg
from localgenes.io.rule_files import read_h5ad, read_table, write_h5ad
from localgenes.project.benchmark import DifferentialBenchmark, MarkerBenchmark

TINY = ["benchmark", "figures", "--configfile", ROOT / "config/benchmark_demo.yaml"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmark")
    (folder / "resources").mkdir()
    shutil.copy(ROOT / "resources/blood_programs.gmt", folder / "resources")
    snakemake(folder, *TINY)
    return folder / "results"


def table_of(results, path):
    return read_table(results / path, index=False)


def test_every_marker_method_runs_and_lmds_auroc_is_that_of_the_api(results, blood_counts):
    table = table_of(results, "benchmark/markers.tsv").set_index("method")
    assert list(table.index) == MarkerBenchmark().methods
    assert set(table["status"]) == {"ok"}
    assert (table.drop(["scmarker", "mean_count"])["auroc"] > 0.75).all()
    assert (table[["seconds", "peak_gb"]] > 0).all(axis=None)
    labels = blood_counts.obs["cell_type"]
    raw = blood_counts[labels.map(labels.value_counts()).astype(int) > 10].copy()
    scores = lg.lmd(lg.preprocess(raw), permutations=0, max_share=0.5)["score"]
    levels = np.log2(
        raw[:, scores.index].to_df().groupby(raw.obs["cell_type"], observed=True).mean() + 1
    )
    gold = scores.index.isin(
        levels.apply(lambda own: own.sort_values().diff().max()).nlargest(100).index
    )
    expected = stats.mannwhitneyu(scores[~gold], scores[gold]).statistic / (100 * (len(gold) - 100))
    assert table.loc["lmd", ["auroc", "concordance"]].tolist() == pytest.approx([expected, 1])


def test_sweeps_return_the_usual_ranking_at_the_usual_value_and_show_failures(results):
    table = table_of(results, "benchmark/robustness.tsv")
    assert table["sweep"].nunique() == 11
    assert table.loc[table["status"] != "ok", ["sweep", "value"]].to_numpy().tolist() == [
        ["cells", "10"]
    ]
    agreement = table[table["measure"] == "Jaccard, top 100"].set_index(["sweep", "value"])[
        "result"
    ]
    usual = [("neighbors", "5"), ("graph", "knn"), ("values", "log")]
    assert (agreement[usual] == 1).all()
    assert agreement.drop(usual).between(0.3, 1, inclusive="left").all()
    assert agreement["depth", "0.1"] < agreement["depth", "0.5"]
    assert agreement["ambient", "0.3"] < agreement["ambient", "0.02"]


def test_the_planted_module_is_ranked_by_every_method_in_both_arms(results):
    table = table_of(results, "benchmark/differential.tsv")
    assert set(table["status"]) == {"ok"}
    scores = table.groupby(["method", "arm"])["normalized_auprc"].agg(["min", "count"])
    assert scores["count"].tolist() == [3] * 2 * len(DifferentialBenchmark().methods)
    assert (scores.loc[["dicolo", "dicolo_paper"], "min"] > 0.9).all()


def test_every_figure_is_drawn_from_its_table(results):
    figures = sorted((results / "figures").glob("*/*.pdf"))
    assert len(figures) == 20
    for path in figures:
        assert path.read_bytes().startswith(b"%PDF")
        assert np.asarray(Image.open(path.with_suffix(".png")).convert("L")).std() > 10
    pd.testing.assert_series_equal(
        *(
            table_of(results, path)["auroc"]
            for path in ("figures/lmd_3/all.tsv", "benchmark/markers.tsv")
        )
    )
    curves = (
        table_of(results, "figures/lmd_1/blood.tsv").groupby("gene", sort=False)["divergence"].sum()
    )
    ranks = read_table(results / "benchmark/datasets/blood/ranks.tsv")["lmd"]
    assert ranks[curves.index[0]] == 1
    assert curves.is_monotonic_increasing


def test_figures_show_the_simulated_modules(results):
    loadings = table_of(results, "figures/dicolo_2/halves.tsv").query("part == 'loadings'")
    for side, genes in loadings.groupby("row"):
        weight = (genes["loading_1"] ** 2 + genes["loading_2"] ** 2).groupby(genes["label"]).mean()
        assert set(weight.nlargest(2).index) == {f"{side} a", f"{side} b"}
    raw = lg.read(results.parent / "resources/demo/half_simulated.h5ad")
    first = [
        table_of(results, f"figures/{name}.tsv").dropna(subset="value")["title"].iloc[0]
        for name in ("dicolo_4/halves", "lmd_6a/cycling")
    ]
    assert raw.var["simulated"][first[0].split(": ")[1]]
    assert ": SIM" in first[1]


def test_a_new_method_or_repeat_adds_only_its_own_cells(results):
    more = "benchmark={differential: {repeats: 2, methods: [dgca]}}"
    jobs = planned_jobs(results.parent, "benchmark", *TINY[2:], "--config", more)
    assert jobs == {"rank_planted": 1, "benchmark": 1}


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder, and the address of a local server that offers its files."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (folder := tmp_path / "served").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def run_benchmark(folder, *targets, check=True, **benchmark):
    (folder / "my.yaml").write_text(yaml.safe_dump({"benchmark": benchmark}))
    return snakemake(folder, *targets, "--configfile", "my.yaml", check=check)


def test_data_and_databases_are_fetched_and_set_beside_published_figures(
    served, tmp_path, blood_counts, blood
):
    folder, url = served
    write_h5ad(blood_counts.copy(), folder / "blood.h5ad")
    with tarfile.open(folder / "package.tar.gz", "w:gz") as archive:
        archive.add(folder / "blood.h5ad", "package/data/blood.h5ad")
    markers = lg.lmd(blood, permutations=0, max_share=0.5)
    dataset = {
        "url": f"{url}/package.tar.gz",
        "member": "package/data/blood.h5ad",
        "path": "resources/downloads/blood.h5ad",
        "species": "human",
        "tissues": "Blood",
        "published": {"scores": {markers.index[0]: 1.5}, "selected": 3},
    }
    databases = {path.name[0]: f"{url}/{path.name}" for path in write_databases(folder)[:2]}
    run_benchmark(
        tmp_path,
        datasets={"blood": dataset},
        marker_databases=databases,
        markers={"methods": "lmd"},
    )
    ours = table_of(tmp_path, "results/benchmark/published.tsv")["ours"]
    assert ours.tolist() == pytest.approx([1, markers["score"].iloc[0], markers["selected"].sum()])
    known = markers.index.isin(["CD3D", "CD2"])
    expected = (
        markers["score"].to_numpy()[known, None] < markers["score"].to_numpy()[~known]
    ).mean()
    table = table_of(tmp_path, "results/benchmark/markers.tsv")
    assert dict(zip(table["gold_standard"], table["auroc"], strict=True)) == pytest.approx(
        {"a": expected, "b": expected}
    )


@pytest.mark.parametrize(
    ("member", "message"), [(None, "truncated or corrupt"), ("a.h5ad", "not a tar archive")]
)
def test_a_page_in_place_of_the_data_is_refused_and_not_kept(served, tmp_path, member, message):
    (served[0] / "1").write_text("<p>Log in</p>")
    dataset = {"url": f"{served[1]}/1", "member": member, "path": "resources/downloads/a.h5ad"}
    assert message in run_benchmark(tmp_path, "prepare", check=False, datasets={"a": dataset})
    assert [path.name for path in (tmp_path / "resources/downloads").iterdir()] == ["a.h5ad.log"]


def test_the_papers_kinds_of_file_are_prepared_with_their_settings(served, tmp_path, data):
    folder, url = served
    files = {
        "13092380": "seurat/pbmc_small_v2.Robj",
        "a.rds": "seurat/pbmc300_v4.rds",
        "a.h5": "10x_v3.h5",
    }
    for name, source in files.items():
        shutil.copy(data / "data/formats" / source, folder / name)
    cells = lg.read(data / "data/formats" / files["a.rds"]).obs_names
    pd.DataFrame({"cell": cells, "predicted.celltype.l2": ["B", "T"] * 150}).to_csv(
        tmp_path / "labels.tsv", sep="\t", index=False
    )
    papers = yaml.safe_load((ROOT / "config/papers.yaml").read_text())["benchmark"]["datasets"]
    changes = {
        "marrow_facs": {"url": f"{url}/13092380", "labels": "res.1"},
        "human_marrow": {"url": f"{url}/a.rds", "metadata": "labels.tsv", "min_gene_cells": 20},
        "pbmc10k_monocytes": {"url": f"{url}/a.h5", "subset": None},
    }
    targets = [f"results/benchmark/datasets/{name}/prepared.h5ad" for name in changes]
    run_benchmark(
        tmp_path,
        *targets,
        datasets={name: papers[name] | own | {"databases": []} for name, own in changes.items()},
    )
    marrow, azimuth, tenx = (read_h5ad(tmp_path / path, "X", "obsm") for path in targets)
    np.testing.assert_array_equal(marrow.obsm["X_pca"], marrow.obsm["X_pca_input"][:, :20])
    assert azimuth.obs["localgenes_label"].value_counts().to_dict() == {"B": 150, "T": 150}
    assert azimuth.X.getnnz(axis=0).min() == 20
    assert tenx.shape == (1107, 507)


def test_the_papers_config_plans_every_figure_at_the_papers_size(tmp_path):
    config = yaml.safe_load((ROOT / "config/papers.yaml").read_text())
    benchmark = config["benchmark"]
    (tmp_path / "resources/data").mkdir(parents=True)
    named = [
        own.get(key, "") for own in benchmark["datasets"].values() for key in ("path", "metadata")
    ]
    for path in [*named, *benchmark["marker_databases"].values()]:
        if path.startswith("resources/data/"):
            (tmp_path / path).touch()
    assert DifferentialBenchmark.of(benchmark["differential"]).repeats == 20
    one_repeat = "benchmark={differential: {repeats: 1}}"
    jobs = planned_jobs(
        tmp_path, "figures", "--configfile", ROOT / "config/papers.yaml", "--config", one_repeat
    )
    assert sum(name.startswith("draw_") for name in jobs) == 20
    assert (jobs["download_data"], jobs["rank_markers"], jobs["rank_planted"]) == (
        16,
        11 * 12,
        3 * 23 * 5,
    )
