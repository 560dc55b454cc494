import os
import re
import subprocess
import sys
import sysconfig
import tomllib
from importlib.metadata import packages_distributions

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import ROOT, write_project

import localgenes as lg
from localgenes import cli
from localgenes.io.rule_files import read_table, write_h5ad
from localgenes.project.config import Config
from localgenes.project.config_files import read_config_files
from localgenes.project.resources import resources_for


@pytest.fixture(autouse=True)
def _in_a_folder_with_data(tmp_path, monkeypatch, blood_counts):
    monkeypatch.chdir(tmp_path)
    raw = blood_counts.copy()
    raw.obs["batch"], raw.obs["arm"] = ["001", "NA"] * 350, ["wt", "ko"] * 350
    write_h5ad(raw, "my cells.h5ad")


def refusal(*arguments):
    with pytest.raises(SystemExit) as stop:
        cli.main(list(arguments))
    return str(stop.value)


def test_init_lists_a_files_samples_and_check_describes_them(tmp_path, capsys):
    cli.main(["init", "my cells.h5ad", "--split-by", "batch", "--condition", "arm"])
    assert read_table("samples.tsv")["condition"].to_dict() == {"001": "wt", "NA": "ko"}
    cli.main(["check"])
    assert re.search(r"001 +wt +counts +350 +350 +765", capsys.readouterr().out)
    assert "would be overwritten" in refusal("init")


def test_the_commented_settings_are_the_defaults_and_the_examples_are_valid(tmp_path):
    cli.main(["init"])
    text = (tmp_path / "config.yaml").read_text()
    assert Config.of(yaml.safe_load(text)) == Config(samples="samples.tsv")
    opened = Config.of(yaml.safe_load(re.sub(r"(?m)^( *)# (?= *[a-z_]+:)", r"\1", text)))
    assert set(opened.contrasts) == {"treated_vs_control", "course", "ageing"}
    examples = {"contrasts", "subsets"}
    assert opened.model_dump(exclude=examples) == Config(samples="samples.tsv").model_dump(
        exclude=examples
    )


def test_check_reports_all_problems_at_once(tmp_path, blood_counts):
    mouse = blood_counts.copy()
    mouse.var_names = mouse.var_names.str.capitalize()
    write_h5ad(mouse, "mouse.h5ad")
    (tmp_path / "cut.h5ad").write_bytes(b"\x89HDF")
    rows = [
        {"sample": "a", "path": "my cells.h5ad", "condition": "wt"},
        {"sample": "b", "path": "mouse.h5ad", "condition": "ko"},
        {"sample": "c", "path": "cut.h5ad"},
        {"sample": "d", "path": "gone.h5ad"},
        {"sample": "e", "path": "my cells.h5ad", "split_by": "batch"},
    ]
    sets = {"gene_sets": {"own": str(ROOT / "resources/blood_programs.gmt")}}
    write_project(tmp_path, rows, contrasts={"x": {"conditions": ["ko", "wt"]}}, enrichment=sets)
    message = refusal("check", "--configfile", "my.yaml")
    for part in (
        "5 problem",
        "'ko', 'wt' share only",
        "'c': cut.h5ad",
        "'d': there is no file",
        "no cell has 'e'",
        "another species",
    ):
        assert part in message


def test_a_label_that_no_sample_has_is_an_error_and_one_that_some_lack_is_not(
    tmp_path, blood_counts
):
    write_h5ad(blood_counts[blood_counts.obs["cell_type"] != "CD34+"].copy(), "fewer.h5ad")
    rows = [
        {"sample": name, "path": f"{name}.h5ad", "subset": "own"} for name in ("my cells", "fewer")
    ]
    subset = {"column": "cell_type", "values": ["Dendritic", "CD34+"]}
    write_project(tmp_path, rows, subsets={"own": subset})
    cli.main(["check", "--configfile", "my.yaml"])
    write_project(tmp_path, rows, subsets={"own": subset | {"values": ["Dendritic", "cd34+"]}})
    assert "subset 'own': no cell has 'cd34+'" in refusal("check", "--configfile", "my.yaml")


def test_init_and_check_say_what_is_left_out(tmp_path, blood_counts, capsys):
    raw = blood_counts.copy()
    raw.obs["batch"] = pd.Categorical(["a"] * 300 + ["b"] * 320 + [None] * 80)
    raw.X = raw.X.multiply((np.arange(700) > 2)[:, None]).tocsr()
    raw.var_names = ["ERCC-00002", *raw.var_names[1:]]
    write_h5ad(raw, "hashed.h5ad")
    cli.main(["init", "hashed.h5ad", "--split-by", "batch"])
    assert "80 of 700 cells have no 'batch'" in capsys.readouterr().out
    cli.main(["check"])
    printed = capsys.readouterr().out
    assert "All samples: 80 of 700 cells have no 'batch'" in printed
    assert "All samples: Features that are not genes are left out: 1 spike-ins" in printed
    assert "Sample 'a': 3 of 300 cells are left out: 3 have no counts" in printed


def test_limits_are_refused_at_once_with_the_setting_to_change(tmp_path, blood_counts):
    write_h5ad(lg.pool({str(k): blood_counts for k in range(23)}), "large.h5ad")
    rows = [
        {"sample": "a", "path": "large.h5ad", "condition": "a"},
        {"sample": "b", "path": "my cells.h5ad", "condition": "b"},
    ]
    write_project(
        tmp_path, rows, contrasts={"x": {"conditions": ["a", "b"]}}, dicolo={"metacells": None}
    )
    assert "up to 16,000 cells, not 16,100. Set `metacells`" in refusal(
        "check", "--configfile", "my.yaml"
    )
    write_project(tmp_path, rows, modules={"top": 20_000})
    assert "'modules.top' is 20000" in refusal("check", "--configfile", "my.yaml")
    (tmp_path / "my.yaml").write_text("samples: a\n\tseed: 1")
    assert "not valid YAML" in refusal("run", "--configfile", "my.yaml")


def test_run_passes_snakemakes_flags_on(monkeypatch):
    commands = []
    monkeypatch.setattr(cli, "run_quietly", lambda command, **_: commands.append(command))
    cli.main(
        ["run", "--cores", "3", "my cells.h5ad", "--until", "score_genes", "--config", "seed=2"]
    )
    assert commands[0][-6:] == ["--cores", "3", "--until", "score_genes", "--config", "seed=2"]
    config = read_config_files([commands[0][commands[0].index("--configfile") + 1]])
    assert read_table(config["samples"])["path"].to_dict() == {"my cells": "my cells.h5ad"}


def test_the_wheel_goes_from_one_file_to_the_report(tmp_path, blood):
    subprocess.run(
        [ROOT / "tests/deployment/installed.sh", "wheel", tmp_path, "my cells.h5ad"],
        check=True,
        env=os.environ | {"PYTHON": sys.executable, "LIBRARIES": sysconfig.get_path("purelib")},
    )
    markers = read_table("results/lmd/my cells/genes.tsv")
    pd.testing.assert_frame_equal(markers, lg.lmd(blood), check_dtype=False, check_index_type=False)
    leading = lg.find_modules(blood, markers).index[0]
    assert f"Their best markers include {leading}" in (tmp_path / "results/report.html").read_text()


def test_every_library_that_the_product_imports_is_a_declared_dependency():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    declared = {re.match(r"[\w-]+", line)[0] for line in declared}
    files = [*(ROOT / "scripts").glob("*.py"), *(ROOT / "workflow/localgenes").rglob("*.py")]
    text = "\n".join(path.read_text() for path in files if "benchmark" not in path.parts)
    imported = set(re.findall(r"(?m)^ *(?:from (\w+)[\w.]* import |import (\w+))", text))
    libraries = {a or b for a, b in imported} - {*sys.stdlib_module_names, "localgenes", "job"}
    sources = packages_distributions()
    assert {sources[name][0].lower().replace("_", "-") for name in libraries} <= declared


def test_the_console_shows_a_failures_cause_and_log_and_passes_questions_on(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-c", "from localgenes.cli import main; main()", "run"]
        done = subprocess.run([*command, *arguments], capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    (tmp_path / "cut.h5ad").write_text("no")
    status, printed = run("cut.h5ad")
    assert status == 1
    assert "sample 'cut': cut.h5ad: it may be truncated" in printed
    assert "The log is results/logs/check_inputs.log" in printed
    assert len(printed.splitlines()) < 10
    with open(printed.split()[-1]) as log:
        assert "Building DAG" in log.read()
    status, printed = run("cut.h5ad", "--config", "sed=1")
    assert (status, "Did you mean 'seed'" in printed) == (1, True)
    assert "checkpoint check_inputs:" in run("cut.h5ad", "--dry-run")[1]
    assert "Building DAG" in run("cut.h5ad", "--show-snakemake")[1]


def test_resources_grow_with_the_input_and_on_retry(tmp_path):
    with open("large.h5ad", "wb") as file:
        file.truncate(2 * 10**9)
    for estimate in resources_for("genes").values():
        small, large, again = (
            estimate(None, [path], attempt)
            for path, attempt in [("my cells.h5ad", 1), ("large.h5ad", 1), ("large.h5ad", 2)]
        )
        assert 2 * small < large == again / 2


def test_the_manuals_worked_example_runs(tmp_path):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    names = {}
    exec(code, names)
    assert names["modules"].loc["CD79A", "module"] == names["modules"].loc["MS4A1", "module"]
    assert names["result"].modules["significant"].sum() == 1
    assert names["changes"]["q_value"].min() > 0.05
    assert (tmp_path / "activity.png").stat().st_size > 10_000


def test_imports_point_one_way():
    order = [
        "numerics",
        "io",
        "preprocessing",
        "graph",
        "markers",
        "transport",
        "modules",
        "design",
        "programs",
        "differential",
        "enrichment",
        "plotting",
        "report",
        "project",
        "benchmark",
    ]
    folders = (ROOT / "workflow/localgenes").glob("*/__init__.py")
    assert {path.parent.name for path in folders} == set(order)
    for position, package in enumerate(order):
        for path in (ROOT / "workflow/localgenes" / package).rglob("*.py"):
            imported = set(re.findall(r"from localgenes\.(\w+)", path.read_text()))
            assert not imported & set(order[position + 1 :]), path
