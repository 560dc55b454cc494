"""The config file and the rows of the sample sheet."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field, field_validator, model_validator

from localgenes.settings import (
    DicoloSettings,
    GraphSettings,
    LmdSettings,
    Names,
    PreprocessSettings,
    ReadSettings,
    Settings,
    Subset,
)

_MAX_NAME_BYTES = 100


def _folder_name(name: str) -> str:
    if odd := re.search(r"[^\w .+@=,()-]", name):
        reason = f"it holds {odd.group()!r}"
    elif not name or name[0] in ".-" or name[-1] == ".":
        reason = "it is empty, starts with a dot or a hyphen, or ends with a dot"
    elif len(name.encode()) > _MAX_NAME_BYTES:
        reason = f"it is longer than {_MAX_NAME_BYTES} bytes"
    else:
        return name
    raise ValueError(
        f"'{name}' cannot name a folder of results: {reason}. Use letters, digits, spaces and _ . + - ( )."
    )


Name = Annotated[str, AfterValidator(_folder_name)]


class _SampleColumns(Settings):
    sample: Name
    """The sample's name, which also names its folder of results."""
    path: str
    """The file or folder that holds its counts."""
    condition: Name | None = None
    """The group that contrasts refer to it by."""
    donor: str | None = None
    """The individual that it came from."""
    subset: str | None = None
    """One of the config's `subsets`: only those cells are analysed, in contrasts too."""
    split_by: str | None = None
    """For a file of many samples: the column of its cell metadata that tells them apart."""
    split_value: str | None = None
    """This sample's label in that column, if it is not the sample's name."""


class Sample(ReadSettings, _SampleColumns):
    """One row of the sample sheet. Columns whose names start with `#` are ignored."""

    def source(self) -> dict[str, Any]:
        """The arguments that `read` takes for this sample's file."""
        return {"path": self.path, **self.part_for(ReadSettings)}

    def split(self) -> dict[str, Any] | None:
        """The subset that takes this sample out of a file of many."""
        if self.split_by is None:
            return None
        return {"column": self.split_by, "values": [self.split_value or self.sample]}


class Contrast(Settings):
    """Two conditions, compared in both directions."""

    conditions: list[Name] = Field(min_length=2, max_length=2)
    """Two values of the sheet's `condition` column. The samples of each are pooled."""
    subset: str | None = None
    """One of the config's `subsets`: only those cells are compared."""
    include: Names = []
    """Genes to test whatever the selection says."""

    @field_validator("conditions")
    @classmethod
    def _differ(cls, conditions: list[str]) -> list[str]:
        if conditions[0].lower() == conditions[1].lower():
            raise ValueError(f"'{conditions[0]}' is compared with itself. Name two conditions.")
        return conditions


class TransportSettings(Settings):
    """How transport is divided into jobs. Results do not depend on it."""

    shards: int = Field(default=4, ge=1, le=1000)
    """Jobs per condition. A cluster spreads them, and a killed run keeps the finished ones."""


class Config(Settings):
    """A run of localgenes. Relative paths start at the working directory."""

    samples: str
    """The sample sheet."""
    results: str = Field(default="results", pattern=r"^[^{}]+$")
    """The folder for everything that the run writes."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Seeds every random step that a result depends on."""
    min_sample_cells: int = Field(default=200, ge=20)
    """A sample with fewer cells after QC is named and not analysed alone. Contrasts still pool it."""
    contrasts: dict[Name, Contrast] = {}
    """DiCoLo's comparisons, by name."""
    subsets: dict[str, Subset] = {}
    """Named sets of cells, for the sheet's `subset` column and for contrasts."""
    preprocess: PreprocessSettings = Field(default_factory=PreprocessSettings)
    graph: GraphSettings = Field(default_factory=GraphSettings)
    lmd: LmdSettings = Field(default_factory=LmdSettings)
    dicolo: DicoloSettings = Field(default_factory=DicoloSettings)
    transport: TransportSettings = Field(default_factory=TransportSettings)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_sections(cls, values: Any) -> Any:
        # YAML reads a section whose entries are all commented out as null.
        return {key: value for key, value in values.items() if value is not None}
