import jsonschema
import pytest
import yaml
from helpers import ROOT

import localgenes as lg
from localgenes.project.config_files import read_config_files
from localgenes.project.plan import load_project
from localgenes.project.reference import generated_files

SHEET = "sample,path,condition\n001,a b.h5ad,wt\nNA,c.h5ad,ko\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a b.h5ad").touch()
    (tmp_path / "c.h5ad").touch()
    (tmp_path / "link.h5ad").symlink_to("a b.h5ad")

    def load(sheet=SHEET, **config):
        (tmp_path / "s.csv").write_bytes(sheet if isinstance(sheet, bytes) else sheet.encode())
        return load_project({"samples": "s.csv", **config})

    return load


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text,
        lambda text: text.replace(",", "\t"),
        lambda text: "sep=;\n" + text.replace(",", ";"),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: "\n" + text.replace("\n", "\n,,\n\n"),
        lambda text: text.replace(",", " , ").replace("\n", " ,,\n"),
        lambda text: text.replace("sample,path", '"Sample",PATH'),
        lambda text: "My samples\n# checked\n" + text.replace("\n", ",#note\n"),
    ],
)
def test_sheets_as_people_save_them(load, resave):
    samples = load(resave(SHEET)).samples
    assert [(name, s.path, s.condition) for name, s in samples.items()] == [
        ("001", "a b.h5ad", "wt"),
        ("NA", "c.h5ad", "ko"),
    ]


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (SHEET.replace("condition", "conditon"), "Did you mean 'condition'.*#conditon"),
        (SHEET.replace("001", "a/b"), "'a/b' cannot name a folder.*'/'"),
        (SHEET.replace("001", ".."), "cannot name a folder"),
        (SHEET.replace("001", "na"), "line 3: sample 'NA' is already on line 2"),
        (
            SHEET.replace("a b.h5ad,wt", "gone.h5ad,wt"),
            "sample '001': there is no file .*gone.h5ad",
        ),
        (SHEET.replace("a b.h5ad,wt", ",wt"), "line 2: 'path' is missing"),
        (SHEET.replace("wt", "wt,more"), "line 2, has more cells"),
        (SHEET.replace("path", "file"), "no header with the columns"),
        (SHEET.replace("c.h5ad", "a b.h5ad"), "same cells as line 2.*split_by"),
        (SHEET.replace("c.h5ad", "./a b.h5ad"), "same cells as line 2"),
        (SHEET.replace("c.h5ad", "link.h5ad"), "same cells as line 2"),
        (SHEET.replace("ko", "WT"), "spells a condition as 'WT', 'wt'"),
        ("sample,path\n", "lists no samples"),
        (SHEET.encode("utf-16"), "Save it as 'CSV UTF-8'"),
    ],
)
def test_bad_sheets_are_refused(load, sheet, message):
    with pytest.raises(lg.InputError, match=message):
        load(sheet)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"result": "x"}, "'result' is not a setting. Did you mean 'results'"),
        (
            {"graph": {"neighbours": 5}},
            "'graph.neighbours' is not a setting. Did you mean 'neighbors'",
        ),
        ({"graph": {"neighbors": 0}}, "'graph.neighbors' is 0.*at least 1 and at most 200"),
        ({"lmd": {"permutations": 500}}, "0, or a whole number that is at least 1,000 and at most"),
        ({"dicolo": {"holdout": 0.05}}, "0, or a number that is at least 0.1 and at most 0.5"),
        ({"results": "a{b}"}, "Name a folder without braces"),
        (
            {"contrasts": {"c": {"conditions": ["wt", "KO"]}}},
            "contrast 'c': no sample has the condition 'KO'",
        ),
        ({"contrasts": {"c": {"conditions": ["wt", "wt"]}}}, "compared with itself"),
        ({"contrasts": {"c": {"conditions": ["wt", "ko"], "subst": 1}}}, "Did you mean 'subset'"),
        ({"contrasts": {"c": {"conditions": ["wt", "ko"], "subset": "t"}}}, "`subsets` has no 't'"),
        ({"subsets": {"t": {"column": "type"}}}, "subsets.t: `column` and `values` go together"),
        ({"seed": -1, "lmd": {"max_share": 2}}, r"(?s)'seed' is -1.*'lmd.max_share' is 2"),
    ],
)
def test_bad_configs_are_refused(load, config, message):
    with pytest.raises(lg.InputError, match=message):
        load(**config)


def test_a_tilde_is_the_home_folder(load, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    project = load(SHEET.replace("c.h5ad", "~/c.h5ad"), results="~/out")
    assert project.config.results_folder() == str(tmp_path / "out")
    assert project.samples["NA"].files() == [str(tmp_path / "c.h5ad")]


def test_a_repeated_key_loses_no_setting(tmp_path):
    def read(*texts):
        for k, text in enumerate(texts):
            (tmp_path / f"{k}.yaml").write_text(text)
        return read_config_files(tmp_path / f"{k}.yaml" for k in range(len(texts)))

    filled, empty = "lmd: {min_cells: 3}\n", "lmd:\n  # min_cells: 10\n"
    for texts in ([filled + empty], [empty + filled], [filled, empty], [filled * 2]):
        assert read(*texts) == {"lmd": {"min_cells": 3}}
    with pytest.raises(lg.InputError, match="'lmd' is set on line 1 and again on line 2"):
        read(filled + "lmd: {max_share: 0.5}")
    with pytest.raises(lg.InputError, match="'x' is set on line 2 and again on line 3"):
        read("contrasts:\n  x: {trait: age}\n  x: {trait: dose}")


def test_generated_schemas_and_reference_are_current():
    for path, text in generated_files().items():
        assert (ROOT / path).read_text(encoding="utf-8") == text, "run `make docs`"


def test_schema_describes_every_setting_and_refuses_unknown_ones():
    schema = yaml.safe_load((ROOT / "workflow/schemas/config.schema.yaml").read_text())
    for section in [schema, *schema["$defs"].values()]:
        assert section["additionalProperties"] is False
        assert all(
            "description" in entry or "$ref" in entry for entry in section["properties"].values()
        )
    config = yaml.safe_load((ROOT / "config/config.yaml").read_text())
    jsonschema.validate(config, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(config | {"lmd": {"unknown": 1}}, schema)
