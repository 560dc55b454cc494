"""What a trial of the calibration is given, and what it returns."""

from dataclasses import dataclass, field
from typing import Any

from anndata import AnnData

from localgenes.differential.pipeline import dicolo
from localgenes.differential.result import DicoloResult
from localgenes.preprocessing.pipeline import preprocess
from localgenes.project.benchmark import Dataset

Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Run:
    """One repeat of a trial. `dicolo` holds settings that differ from the defaults."""

    raw: AnnData
    seed: int
    threads: int | None = None
    dicolo: dict[str, Any] = field(default_factory=dict)
    dataset: Dataset | None = None
    databases: dict[str, str] = field(default_factory=dict)

    def contrast(self, first: AnnData, second: AnnData, **settings: Any) -> DicoloResult:
        """DiCoLo from counts."""
        conditions = (preprocess(raw, threads=self.threads) for raw in (first, second))
        return dicolo(*conditions, seed=self.seed, threads=self.threads, **self.dicolo | settings)
