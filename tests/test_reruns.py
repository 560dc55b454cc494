"""Results follow what the inputs hold and what the settings say, whatever happened in between."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
from helpers import ROOT, planned_jobs, snakemake, write_project

import localgenes as lg
from localgenes.io.rule_files import write_h5ad

CONFIG = ("--configfile", "my.yaml")
TARGET = "results/samples/a/preprocessed.h5ad"
ROWS = [{"sample": "a", "path": "in {1}/a.h5ad"}]
BOTH = {"read_sample": 1, "preprocess_sample": 1}


@pytest.fixture(scope="module")
def finished(tmp_path_factory, blood_counts):
    folder = tmp_path_factory.mktemp("finished")
    (folder / "in {1}").mkdir()
    write_h5ad(blood_counts[:300].copy(), folder / ROWS[0]["path"])
    write_h5ad(blood_counts[300:].copy(), folder / "other.h5ad")
    write_project(folder, ROWS)
    snakemake(folder, TARGET, *CONFIG)
    return folder


@pytest.fixture
def project(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def test_an_input_that_is_replaced_by_an_older_file_is_read_again(project, blood_counts):
    os.utime(project / "other.h5ad", (1e9, 1e9))
    (project / "other.h5ad").replace(project / ROWS[0]["path"])
    snakemake(project, TARGET, *CONFIG)
    assert list(lg.read(project / TARGET).obs_names) == list(blood_counts.obs_names[300:])


def test_a_copy_without_snakemakes_records_follows_its_settings(project):
    shutil.rmtree(project / ".snakemake")
    assert planned_jobs(project, TARGET, *CONFIG) == {}
    write_project(project, ROWS, preprocess={"pcs": 7})
    # A run that stops half way must not make the rest seem current.
    snakemake(project, "results/samples/a/counts.h5ad", *CONFIG)
    snakemake(project, TARGET, *CONFIG)
    assert lg.read(project / TARGET).obsm["X_pca"].shape == (300, 7)
    write_project(project, ROWS, preprocess={"pcs": 8})
    assert planned_jobs(project, TARGET, *CONFIG) == {"preprocess_sample": 1}


def test_no_run_writes_over_an_input_or_another_analysis_unasked(project):
    (project / "link.h5ad").symlink_to(TARGET)
    write_project(project, [{"sample": "a", "path": "link.h5ad"}])
    assert "is among the results" in snakemake(project, TARGET, *CONFIG, check=False)
    write_project(project, [{"sample": "a", "path": "other.h5ad"}])
    assert "another analysis, of the samples 'a'" in snakemake(
        project, TARGET, *CONFIG, check=False
    )
    assert planned_jobs(project, TARGET, *CONFIG, "--config", "overwrite=true") == BOTH
    write_project(project, ROWS)
    (project / "second.yaml").write_text("samples: samples.tsv\nseed: 5")
    refusal = snakemake(project, TARGET, "--configfile", "second.yaml", check=False)
    assert "another analysis, that of my.yaml" in refusal
    assert lg.read(project / TARGET).obsm["X_pca"].shape == (300, 20)


def test_a_live_run_keeps_its_lock_and_a_killed_one_resumes(project):
    command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "-c1", TARGET, *CONFIG]
    (project / TARGET).unlink()
    run = subprocess.Popen(command, cwd=project, start_new_session=True, stderr=subprocess.DEVNULL)
    try:
        while not any((project / ".snakemake/incomplete").glob("*")):
            assert run.poll() is None
            time.sleep(0.02)
        os.killpg(run.pid, signal.SIGSTOP)
        (project / TARGET).write_text("half written")
        assert "cannot be locked" in snakemake(project, TARGET, *CONFIG, check=False)
    finally:
        os.killpg(run.pid, signal.SIGKILL)
        run.wait()
    snakemake(project, TARGET, *CONFIG)
    assert lg.read(project / TARGET).n_obs == 300


def test_results_may_be_the_working_directory_and_an_empty_section_loses_nothing(project):
    (project / "my.yaml").write_text(
        "samples: samples.tsv\nresults: .\npreprocess: {pcs: 6}\npreprocess:\n  # pcs: 20\n"
    )
    snakemake(project, project / "samples/a/preprocessed.h5ad", *CONFIG)
    assert lg.read(project / "samples/a/preprocessed.h5ad").obsm["X_pca"].shape == (300, 6)


def python(code, folder, **environment):
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | environment
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).strip()


@pytest.fixture
def package(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(ROOT / "workflow/localgenes", tmp_path / "localgenes", ignore=ignore)


def test_a_kernel_is_compiled_again_when_code_that_it_inlines_changes(package):
    (package / "outer.py").write_text(
        "from localgenes.inner import value\nfrom localgenes.numerics.compiled import kernel\n"
        "@kernel\ndef run():\n    return value()\n"
    )
    code = "from localgenes.outer import run; print(run(), len(run.stats.cache_hits))"
    for value, expected in [(1, "1 0"), (1, "1 1"), (22, "22 0")]:
        (package / "inner.py").write_text(f"import numba\nvalue = numba.njit(lambda: {value})\n")
        assert python(code, package.parent) == expected


def test_an_install_with_nowhere_to_write_still_reads(package, clean):
    # Files in the place of the folders refuse even the superuser.
    for folder in [path.parent for path in package.rglob("__init__.py")]:
        (folder / "__pycache__").touch()
    clean.X = clean.X * 0.5
    write_h5ad(clean, package.parent / "a.h5ad")
    code = "import localgenes as lg; print(lg.__file__, lg.read('a.h5ad').n_obs)"
    printed = python(code, package.parent, HOME=os.devnull, XDG_CACHE_HOME=os.devnull)
    assert printed == f"{package / '__init__.py'} 60"
