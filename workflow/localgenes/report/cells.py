"""The sets of cells that the report draws maps of."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData

from localgenes.io.rule_files import read_h5ad, read_table
from localgenes.io.text import column_name
from localgenes.preprocessing.cells import cell_types, labels_of, samples_of
from localgenes.report.results import Results
from localgenes.report.tiles import MOST_TILES, Tiles

_MOST_PANELS = 12


@dataclass
class Cells:
    """A study's, a sample's or a condition's cells. Their expression is read only when asked for."""

    path: Path
    obs: pd.DataFrame
    tiles: Tiles

    @classmethod
    def of(cls, folder: Path, name: str, title: str, run: Results, most: int = MOST_TILES) -> Self:
        """From a folder with a layout."""
        obs = read_h5ad(path := folder / "preprocessed.h5ad").obs
        labels = cell_types(obs, run.config.labels if run.config.labels in obs else None)
        return cls(path, obs, Tiles(name, title, read_table(folder / "layout.tsv"), labels, most))

    def expression(self) -> AnnData:
        """With its log-normalized values."""
        return read_h5ad(self.path, "X")

    def by_condition(self, run: Results) -> dict[str, np.ndarray]:
        """A study's cells in each condition, of the sheet and of any other column that is compared."""
        groups = {}
        compared = [own.column for own in run.config.contrasts.values() if own.conditions]
        for column in dict.fromkeys(["condition", *compared]):
            if column_name(column) in run.sheet:
                labels = run.sheet[column_name(column)].reindex(samples_of(AnnData(obs=self.obs)))
            elif column in compared and column in self.obs:
                labels = labels_of(self.obs, column)
            else:
                continue
            for label in sorted(labels.dropna().unique()):
                title = label if column == "condition" else f"{column}: {label}"
                groups[title] = (labels == label).to_numpy(bool)
        return dict(list(groups.items())[:_MOST_PANELS]) or {
            "all cells": np.ones(len(self.obs), bool)
        }


class Maps:
    """All maps of a run. With programs, everything is drawn on the study's one map."""

    def __init__(self, run: Results) -> None:
        self.study: Cells | None = None
        self.own: dict[str, Cells] = {}
        if run.programs is not None:
            self.study = Cells.of(run.programs_folder, "study", "all samples", run)
            self.with_genes = [self.study]
            return
        folders = {own.anchor: (own.cells_folder, own.name) for own in run.samples}
        sides = {
            own.anchor: (own.folder, own.name) for pair in run.contrasts for own in pair.directions
        }
        # Every gene is drawn on each of these, so together they get little more room than one.
        most = int(np.clip(2 * MOST_TILES // max(len(folders or sides), 1), 100, MOST_TILES))
        self.own = {
            name: Cells.of(folder, name, title, run, most)
            for name, (folder, title) in (folders | sides).items()
        }
        self.with_genes = [self.own[name] for name in folders or sides]

    def described(self) -> dict[str, dict]:
        """The tiles of each, by name."""
        cells = [self.study] if self.study else self.own.values()
        return {own.tiles.name: own.tiles.described() for own in cells}
