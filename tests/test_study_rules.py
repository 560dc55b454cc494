"""A study of small samples with every kind of design, through Snakemake and through `check`."""

import anndata
import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import named, planned_jobs, snakemake, write_project
from study import PROGRAMS

import localgenes as lg
from localgenes.benchmark.simulation import thinned
from localgenes.cli import main
from localgenes.io.rule_files import read_table, write_h5ad

CONFIG = ("--configfile", "my.yaml")
DOSE = {"dose": {"trait": "Dose", "adjust": ["batch"]}}
CONTRASTS = {
    "course": {"conditions": ["high", "low", "none"], "by": "cell_type"},
    "cells": {"conditions": ["yes", "no"], "column": "responds", "subset": "a"},
}
SETTINGS = {
    "subsets": {
        "a": {"column": "cell_type", "values": ["A"]},
        "few": {"column": "state", "values": [True], "also": {"responds": ["yes"]}},
    },
    "enrichment": {"gene_sets": {"own": "sets.gmt"}},
    "min_sample_cells": 160,
}


def write_study(folder, samples, sheet, **config):
    whole = anndata.concat(samples, label="sample", index_unique="-")
    write_h5ad(whole, folder / "all.h5ad")
    (folder / "sets.gmt").write_text("\t".join(["known", "", *PROGRAMS["response"]]))
    rows = sheet.assign(path="all.h5ad", split_by="sample").rename_axis("sample").reset_index()
    write_project(folder, rows, **SETTINGS | config)


@pytest.fixture(scope="module")
def project(tmp_path_factory, study):
    folder = tmp_path_factory.mktemp("study")
    write_study(folder, *study[:2], contrasts=DOSE)
    snakemake(folder, *CONFIG)
    (folder / "more.yaml").write_text(yaml.safe_dump({"contrasts": CONTRASTS}))
    targets = [
        *(f"results/programs/changes/{name}.tsv" for name in CONTRASTS),
        "results/dicolo/course~low~B%2Fb/none/preprocessed.h5ad",
        "results/dicolo/cells/yes/preprocessed.h5ad",
    ]
    snakemake(folder, "check_inputs", *targets, *CONFIG, "more.yaml")
    return folder


def test_the_rules_give_the_programs_and_changes_of_the_api(project, study):
    _, sheet, programs = study
    folder = project / "results/programs"
    pd.testing.assert_frame_equal(
        read_table(folder / "genes.tsv"), programs.genes, check_index_type=False
    )
    stored = read_table(folder / "by_sample.tsv", index=False)
    pd.testing.assert_frame_equal(stored, programs.by_sample, check_dtype=False)
    for name, arguments in {
        "dose": {"variable": "dose", "adjust": ["batch"]},
        "course": {"variable": "condition", "levels": ("high", "low", "none")},
        "cells": {
            "variable": "responds",
            "levels": ("yes", "no"),
            "cells": programs.obs["cell_type"] == "A",
        },
    }.items():
        expected = lg.program_changes(programs, sheet, **arguments).drop(columns=["name", "note"])
        stored = read_table(folder / f"changes/{name}.tsv", index=False)
        assert expected["significant"].any()
        pd.testing.assert_frame_equal(stored[expected.columns], expected, check_dtype=False)


def test_the_report_and_the_hand_over_tell_the_response(project, study):
    programs = study[2]
    number = programs.genes.loc["response0", "program"]
    name = programs.summary.loc[number, "name"] + " (known)"
    page = (project / "results/report.html").read_text()
    assert "1 of 6 programs changes from the lowest Dose to the highest" in page
    assert f'<a href="#program-{number}">{name.partition(" (")[0]}</a> rises ' in page
    assert "paired by donor, adjusted for batch (2 labels)" in page
    handed = anndata.read_h5ad(project / "results/handover/study/cells.h5ad")
    cells = read_table(project / "results/handover/study/cells.tsv")
    for table in (handed.obs, cells):
        np.testing.assert_allclose(table[f"program_{number}"], programs.activity[number], 1e-6)
        assert list(table["condition"]) == list(study[1]["condition"].repeat(150))
    assert handed.uns["programs"].loc[str(number), "name"] == name
    assert handed.var["program"].dropna().to_dict() == programs.genes["program"].to_dict()


def test_dicolo_runs_for_each_pair_and_type_on_the_right_cells(project, study):
    obs, results = study[2].obs, project / "results"
    sizes = read_table(results / "checks/contrasts.tsv").set_index("condition", append=True)[
        "cells"
    ]
    control = obs["localgenes_sample"].str.endswith("none")
    for comparison, condition, wanted in (
        ("course~low~B%2Fb", "none", control & (obs["cell_type"] == "B/b")),
        ("cells", "yes", (obs["responds"] == "yes") & (obs["cell_type"] == "A")),
    ):
        own = anndata.read_h5ad(results / "dicolo" / comparison / condition / "preprocessed.h5ad")
        assert own.n_obs == wanted.sum() == sizes[comparison, condition]
        assert list(own.obs["localgenes_donor"]) == list(obs["localgenes_donor"][wanted])
    assert {"course~high", "course~low", "course~high~A"} <= set(sizes.index.get_level_values(0))
    jobs = planned_jobs(project, *CONFIG, "more.yaml")
    assert jobs["compare_conditions"] == len(sizes)
    assert "find_programs" not in jobs


def checked(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    try:
        main(["check", *CONFIG])
    except SystemExit as stop:
        return str(stop)
    return capsys.readouterr().out


@pytest.mark.parametrize(
    ("columns", "contrast", "message"),
    [
        ({}, {"adjust": ["bacth"]}, "no column 'bacth' with values. Did you mean 'batch'"),
        ({}, {"adjust": ["dose"]}, "'condition' is confounded with 'dose'"),
        ({}, {"by": "celltype"}, "Did you mean 'cell_type'"),
        ({}, {"column": "respond"}, "Did you mean 'responds'"),
        ({}, {"column": "responds"}, "no sample has the responds 'high'"),
        ({}, {"trait": "dose"}, "`trait` takes the place of `conditions`"),
        ({"batch": ["", *"xyxyxyxyxyx"]}, {"adjust": "batch"}, "no value for sample 'd0_none'"),
        ({"donor": ["", *"aabbbcccddd"]}, {"adjust": "donor"}, "no value for sample 'd0_none'"),
        ({"dose": ["", *range(11)]}, {"conditions": [], "trait": "dose"}, "no value for sample"),
        ({"patient": "p"}, {}, "No contrast uses the sheet's column 'batch', 'dose', 'patient'"),
        ({"donor": "d"}, {}, "with too few replicates to test"),
        (
            {"donor": "NA", "subject": "s"},
            {"column": "Condition"},
            "high (4 donors) against none (4 donors).",
        ),
        ({}, {"subset": "few", "conditions": [], "trait": "dose"}, "(under 10 cells)"),
    ],
)
def test_check_explains_designs(tmp_path, study, monkeypatch, capsys, columns, contrast, message):
    contrasts = {"c": {"conditions": ["high", "none"]} | contrast}
    write_study(tmp_path, study[0], study[1].assign(**columns), contrasts=contrasts)
    assert message in checked(tmp_path, monkeypatch, capsys)


def test_check_finds_misspelt_labels_in_small_samples(tmp_path, study, monkeypatch, capsys):
    write_study(tmp_path, *study[:2], labels="celltyp")
    assert "Did you mean 'cell_type'" in checked(tmp_path, monkeypatch, capsys)


def test_check_names_what_pooling_costs(tmp_path, study, monkeypatch, capsys):
    first, second, third = list(study[0].values())[:3]
    for name, raw in {"a": first, "b": second[:, :350].copy(), "c": thinned(third, 0.1, 0)}.items():
        write_h5ad(raw, tmp_path / f"{name}.h5ad")
    write_project(tmp_path, [{"sample": name, "path": f"{name}.h5ad"} for name in "abc"])
    output = checked(tmp_path, monkeypatch, capsys)
    assert "50 of the 400 genes are not in every sample's file" in output
    assert "Sample 'c' has under a quarter of the usual counts" in output


def test_no_programs_is_a_valid_result(tmp_path):
    noise = np.random.default_rng(0).poisson(np.geomspace(0.02, 3, 100), (2, 60, 100))
    for name, counts in zip("ab", noise, strict=True):
        write_h5ad(named(counts.astype(float)), tmp_path / f"{name}.h5ad")
    (tmp_path / "sets.gmt").write_text("some\t\tg60\tg61\tg62\n")
    rows = [{"sample": name, "path": f"{name}.h5ad", "age": age} for age, name in enumerate("ab")]
    write_project(tmp_path, rows, contrasts={"c": {"trait": "age"}}, **SETTINGS)
    snakemake(tmp_path, *CONFIG)
    assert (tmp_path / "results/programs/genes.tsv").read_text() == "gene\tprogram\tweight\n"
    assert "The study has 0 gene programs." in (tmp_path / "results/report.html").read_text()


def test_samples_that_cannot_be_pooled_still_run_alone(tmp_path, blood_counts, monkeypatch, capsys):
    mouse = blood_counts.copy()
    mouse.var_names = mouse.var_names.str.capitalize()
    for name, raw in (("human", blood_counts.copy()), ("mouse", mouse)):
        write_h5ad(raw, tmp_path / f"{name}.h5ad")
    rows = [{"sample": name, "path": f"{name}.h5ad"} for name in ("human", "mouse")]
    write_project(tmp_path, rows)
    output = checked(tmp_path, monkeypatch, capsys)
    assert "No programs are found, because 'human', 'mouse' share only" in output
    assert "No problems found" in output
    write_project(tmp_path, rows, programs={"activate": True})
    assert "programs: 'human', 'mouse' share only" in checked(tmp_path, monkeypatch, capsys)


def test_metadata_that_differs_between_samples_is_pooled_and_can_be_saved(tmp_path, study):
    first, second = (raw.copy() for raw in list(study[0].values())[:2])
    first.obs["cluster"], second.obs["cluster"] = 1, "x"
    del second.obs["cell_type"]
    write_h5ad(lg.pool({"a": first, "b": second}), tmp_path / "pooled.h5ad")
    obs = anndata.read_h5ad(tmp_path / "pooled.h5ad").obs
    assert list(obs["cluster"]) == ["1"] * 150 + ["x"] * 150
    assert list(obs["cell_type"].dropna()) == list(first.obs["cell_type"])
