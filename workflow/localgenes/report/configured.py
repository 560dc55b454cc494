"""What the report reads of a project's config."""

from collections.abc import Mapping
from typing import Any, Protocol

from localgenes import settings


class Pair(Protocol):
    """Two conditions that DiCoLo compared."""

    @property
    def title(self) -> str: ...
    @property
    def conditions(self) -> tuple[str, str]: ...


class Configured(Protocol):
    """The settings of the run. The sections without a type add paths and names to a method's own."""

    results: str
    title: str | None
    labels: str | None
    seed: int
    min_sample_cells: int
    preprocess: settings.PreprocessSettings
    graph: settings.GraphSettings
    lmd: settings.LmdSettings
    modules: settings.ModuleSettings
    dicolo: settings.DicoloSettings
    programs: Any
    enrichment: Any

    @property
    def contrasts(self) -> Mapping[str, Any]: ...
    @property
    def subsets(self) -> Mapping[str, settings.Subset]: ...
    @property
    def signatures(self) -> Mapping[str, str]: ...
    def model_dump(self, *, exclude: set[str]) -> dict[str, Any]: ...
