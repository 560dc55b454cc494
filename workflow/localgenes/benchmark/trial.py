"""What a trial of the calibration is given, and what it returns."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from anndata import AnnData

from localgenes.differential.condition import Condition
from localgenes.differential.result import DicoloResult, Search
from localgenes.differential.stages import dicolo, fold_table, search_modules
from localgenes.errors import InputError
from localgenes.graph.build import cell_graph
from localgenes.markers.score import lmd
from localgenes.preprocessing.cells import split
from localgenes.preprocessing.pipeline import preprocess
from localgenes.project.benchmark import Dataset
from localgenes.settings import DicoloSettings

Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Run:
    """One repeat of a trial. `dicolo`, and by section `settings`, hold what the config sets."""

    raw: AnnData
    seed: int
    threads: int | None = None
    dicolo: dict[str, Any] = field(default_factory=dict)
    dataset: Dataset | None = None
    databases: dict[str, str] = field(default_factory=dict)
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)

    def preprocessed(self, raw: AnnData) -> AnnData:
        """`raw`, as a run with this config would prepare it."""
        return preprocess(raw, threads=self.threads, **self.settings.get("preprocess", {}))

    def markers(self, adata: AnnData, **settings: Any) -> pd.DataFrame:
        """LMD with the config's graph and settings, but for the `settings` given."""
        graph = cell_graph(adata, threads=self.threads, **self.settings.get("graph", {}))
        settings = self.settings.get("lmd", {}) | settings
        return lmd(adata, graph=graph, seed=self.seed, threads=self.threads, **settings)

    def described(self, *needed: str) -> Dataset:
        """The data set, if it names the `needed` columns."""
        if self.dataset is None or not all(getattr(self.dataset, name) for name in needed):
            raise InputError(
                f"this trial needs the data set's {' and '.join(needed)}. Name the column."
            )
        return self.dataset

    def samples(self) -> dict[str, AnnData]:
        """The data set's samples."""
        return split(self.raw, self.described("samples").samples or "")

    def contrast(self, first: AnnData, second: AnnData, **settings: Any) -> DicoloResult:
        """DiCoLo from counts."""
        conditions = map(self.preprocessed, (first, second))
        return dicolo(*conditions, seed=self.seed, threads=self.threads, **self.dicolo | settings)

    def search(self, first: AnnData, second: AnnData) -> Search:
        """The stages of `contrast` that decide what is significant, which is all but transport."""
        conditions = [
            Condition(self.preprocessed(raw), name)
            for raw, name in ((first, "first"), (second, "second"))
        ]
        settings = DicoloSettings.of(self.dicolo)
        folds = fold_table(conditions, settings.holdout, self.seed)
        return search_modules(conditions, folds, (), settings, self.seed, self.threads)


def rows_of(arm: str, **values: float) -> Rows:
    """One arm's measures."""
    return [{"arm": arm, "measure": name, "value": float(value)} for name, value in values.items()]
