"""The tutorial's commands, run as it gives them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, preloading


def test_the_tutorial_prints_what_it_shows(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(data / "data/kang_ifnb.h5ad", tmp_path)
    shutil.copy(data / "data/genesets/hallmark.human.gmt", tmp_path / "hallmark.gmt")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    printed, names = [], {}
    for language, code in blocks:
        if language == "sh":
            environment = os.environ | preloading() | {"PATH": path}
            output = subprocess.check_output(code, shell=True, env=environment, text=True)
            printed = output.splitlines()
        elif language == "yaml":
            (tmp_path / "config.yaml").write_text(code)
        elif language == "text":
            assert set(code.splitlines()) <= set(printed)
        else:
            exec(code, names)
    assert names["fold"]["effect"] == pytest.approx(11, abs=0.5)
    report = (tmp_path / "results/report.html").read_text()
    assert "could not be tested within B Activated, DC, " in report
    assert "so in ctrl it is confined to fewer cells, and is not higher" in report
