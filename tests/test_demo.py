"""The demo, as `make demo` runs it."""

import os
import shutil
import subprocess
import sys

import matplotlib.image
import pytest
from helpers import ROOT, jaccard, preloading

import localgenes as lg
from localgenes.io.rule_files import read_table

SIMULATED = {f"SIM{k}" for k in range(1, 21)}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    shutil.copytree(ROOT / "config", folder / "config")
    shutil.copytree(ROOT / "resources", folder / "resources", ignore=shutil.ignore_patterns("demo"))
    command = [sys.executable, "-c", "from localgenes.cli import main; main()", "run"]
    with (folder / "printed.txt").open("w") as printed:
        arguments = [*command, "--configfile", "config/config.yaml"]
        environment = os.environ | preloading()
        subprocess.check_call(
            arguments, cwd=folder, env=environment, stdout=printed, stderr=printed
        )
    return folder


def test_the_console_has_the_checks_the_findings_and_the_reports_path_and_no_more(demo):
    printed = (demo / "printed.txt").read_text()
    assert "simulated (3 donors) against untouched (3 donors)" in printed
    assert "changes in simulated, compared with untouched" in printed
    assert printed.splitlines()[-1] == f"The report is {demo}/results/report.html"
    assert len(printed.splitlines()) < 40


def test_blood_markers_are_selected(demo):
    markers = read_table(demo / "results/lmd/simulated_1/genes.tsv")
    assert markers.loc[["CD79A", "MS4A1", "FCGR3A"], "selected"].all()


def test_the_simulated_response_is_the_only_change_and_the_only_module(demo):
    genes = read_table(demo / "results/programs/genes.tsv")["program"]
    assert set(genes.index[genes == genes["SIM1"]]) >= SIMULATED
    changes = read_table(demo / "results/programs/changes/simulated_vs_untouched.tsv")
    assert set(changes.index[changes["significant"]]) == {genes["SIM1"]}
    folder = demo / "results/dicolo/simulated_vs_untouched"
    own = read_table(folder / "simulated/genes.tsv")
    modules, reverse = (
        read_table(folder / name / "modules.tsv") for name in ("simulated", "untouched")
    )
    (number,) = modules.index[modules["significant"]]
    assert jaccard(SIMULATED, own.index[own["module"] == number]) > 0.8
    assert not reverse["significant"].any()
    assert (
        "No module co-localizes significantly more in untouched"
        in (demo / "results/report.html").read_text()
    )


def test_the_b_cell_module_is_named_by_its_cells_and_its_gene_set(demo):
    folder = demo / "results/lmd/simulated_1"
    number = read_table(folder / "modules.tsv").loc["CD79A", "module"]
    types = read_table(folder / "cell_types.tsv").loc[number]
    assert list(types.loc[types["specific"], "label"]) == ["CD19+ B"]
    assert read_table(folder / "enrichment.tsv").loc[[number], "term"].iloc[0] == "B cells"
    shared = read_table(demo / "results/across/modules.tsv").loc[f"simulated_1:{number}"]
    own = lg.read(demo / "resources/demo/study.h5ad").obs.query("sample == 'simulated_1'")
    b_cells = (own["cell_type"] == "CD19+ B").mean()
    assert shared["share:simulated_1"] == pytest.approx(b_cells, abs=0.02)


def test_every_figure_is_drawn_and_has_its_table(demo):
    figures = list((demo / "results").rglob("*.png"))
    assert len(figures) >= 24
    for figure in figures:
        assert matplotlib.image.imread(figure)[..., :3].min() < 0.3
        assert b"/FontFile2" in figure.with_suffix(".pdf").read_bytes()  # its text can be edited
        assert len(read_table(figure.with_suffix(".tsv"), index=False).columns) > 1
