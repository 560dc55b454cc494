"""The config file and the rows of the sample sheet."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from localgenes.errors import InputError
from localgenes.io.text import column_name, is_missing
from localgenes.project.benchmark import BenchmarkSettings
from localgenes.project.sources import DOWNLOADS, Name, Source
from localgenes.settings import (
    DicoloSettings,
    FilePath,
    GraphSettings,
    LmdSettings,
    ModuleSettings,
    Names,
    PreprocessSettings,
    ProgramSettings,
    Settings,
    Subset,
    TermSettings,
    as_list,
)

_MSIGDB_RELEASE = "2024.1"
_MSIGDB_NAMES = {  # human, mouse
    "hallmark": ("h.all", "mh.all"),
    "reactome": ("c2.cp.reactome", "m2.cp.reactome"),
    "go_bp": ("c5.go.bp", "m5.go.bp"),
    "go_mf": ("c5.go.mf", "m5.go.mf"),
}


class _SampleColumns(Settings):
    sample: Name
    """The sample's name, which also names its folder of results."""
    path: FilePath
    """The file or folder that holds its counts."""
    condition: Name | None = None
    """The group that contrasts refer to it by."""
    donor: str | None = None
    """The individual that it came from. Where it is empty or `NA`, the sample is its own donor."""
    subset: str | None = None
    """One of the config's `subsets`: only those cells are analysed, in contrasts too."""
    split_by: str | None = None
    """For a file of many samples: the column of its cell metadata that tells them apart."""
    split_value: str | None = None
    """This sample's label in that column, if it is not the sample's name."""


class Sample(Source, _SampleColumns):
    """One row of the sample sheet. Other columns, such as batch or age, are there for contrasts."""

    @field_validator("donor")
    @classmethod
    def _known(cls, donor: str | None) -> str | None:
        return None if is_missing(donor or "") else donor

    def split(self) -> dict[str, Any] | None:
        """The subset that takes this sample out of a file of many."""
        if self.split_by is None:
            return None
        return {"column": self.split_by, "values": [self.split_value or self.sample]}


class Contrast(Settings):
    """What to compare: conditions, or samples along a number such as age."""

    conditions: Annotated[list[Name], BeforeValidator(as_list)] = []
    """Two or more values of the sheet's `condition` column. Each is compared with the last."""
    column: str = "condition"
    """Where the conditions are: a column of the sheet or, if it has none of that name, of the cells."""
    trait: str | None = None
    """In place of `conditions`: a column of numbers in the sheet. DiCoLo is not run for it."""
    adjust: Names = []
    """Columns of the sheet, such as batch or sex, that the tests of programs adjust for. Donors are
    paired without being named here."""
    by: str | None = None
    """A column of the cells, such as their type. Programs are tested within each of its labels, in
    place of `labels`, and DiCoLo also runs in each that has `min_sample_cells` in both conditions."""
    subset: str | None = None
    """One of the config's `subsets`: only those cells are compared."""
    include: Names = []
    """Genes that DiCoLo tests whatever its selection says."""

    @field_validator("adjust")
    @classmethod
    def _as_in_the_sheet(cls, columns: list[str]) -> list[str]:
        return list(dict.fromkeys(map(column_name, columns)))

    @model_validator(mode="after")
    def _compares_something(self) -> Self:
        if self.trait:
            if self.conditions or self.column != "condition":
                raise ValueError("`trait` takes the place of `conditions` and `column`. Keep one.")
        elif len(self.conditions) < 2:
            raise ValueError("there is nothing to compare. Name two `conditions`, or a `trait`.")
        spelled = [condition.lower() for condition in self.conditions]
        for condition in self.conditions:
            if spelled.count(condition.lower()) > 1:
                raise ValueError(
                    f"'{condition}' is compared with itself. Name each condition once."
                )
        return self


class StudySettings(ProgramSettings):
    """The programs of the whole study."""

    embedding: str | None = None  # type: ignore[assignment]
    """The coordinates in which genes must localize. By default `graph.embedding`, unless that is
    `spatial`, or the `X_pca_input` of separate files. With an embedding from the files, which must
    share its axes, only the genes that localize in it enter a program."""
    activate: bool | None = None
    """Whether to find programs. By default, for two or more samples that can be pooled."""


class TransportSettings(Settings):
    """How transport is divided into jobs. Results do not depend on it."""

    shards: int | None = Field(default=None, ge=1, le=1000)
    """Jobs per condition. A cluster spreads them, and a killed run keeps the finished ones. By
    default there is one, or four if all pairs of genes are solved exactly."""


class EnrichmentSettings(TermSettings):
    """Gene sets to test the modules of both methods for. With none, nothing is tested."""

    gene_sets: dict[Name, FilePath] = {}
    """Your own GMT files, by a name for each collection."""
    download: Annotated[
        list[Literal["hallmark", "reactome", "go_bp", "go_mf"]], BeforeValidator(as_list)
    ] = []
    """MSigDB collections to fetch into `resources/downloads`: `hallmark`, `reactome`, `go_bp`, `go_mf`."""
    species: Literal["human", "mouse"] | None = None
    """`human` or `mouse`: which collections to fetch."""
    mirror: str = "https://data.broadinstitute.org/gsea-msigdb/msigdb/release"
    """Where MSigDB's releases are fetched from."""

    @model_validator(mode="after")
    def _has_species(self) -> Self:
        if self.download and not self.species:
            raise ValueError(
                "`download` needs `species`. Add `species: human` or `species: mouse`."
            )
        return self

    def files(self) -> dict[str, str]:
        """Each collection's file, downloaded or not."""
        downloads = {
            name: f"{DOWNLOADS}/{_msigdb_file(name, self.species)}" for name in self.download
        }
        return downloads | self.gene_sets


def _msigdb_file(collection: str, species: str | None) -> str:
    release = f"{_MSIGDB_RELEASE}.{'Hs' if species == 'human' else 'Mm'}"
    return f"{release}/{_MSIGDB_NAMES[collection][species != 'human']}.v{release}.symbols.gmt"


class Config(Settings):
    """A run of localgenes. Relative paths start at the working directory."""

    samples: FilePath | None = None
    """The sample sheet. Only a config that has `benchmark` may leave it out."""
    results: FilePath = Field(default="results", min_length=1)
    """The folder for everything that the run writes."""
    overwrite: bool = False
    """Replace the results of another analysis in that folder. Give it once, as
    `--config overwrite=true`."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Seeds every random step that a result depends on."""
    min_sample_cells: int = Field(default=200, ge=20)
    """A sample with fewer cells after QC is named and not analysed alone. Programs and
    contrasts still use it."""
    contrasts: dict[Name, Contrast] = {}
    """What to compare, by name. Each tests the programs and runs DiCoLo."""
    subsets: dict[str, Subset] = {}
    """Named sets of cells, for the sheet's `subset` column and for contrasts."""
    labels: str | None = None
    """The cells' column of types. By default `cell_type`, `celltype`, `CellType` or
    `cell_ontology_class`, where a sample has one."""
    signatures: dict[Name, FilePath] = {}
    """Files of gene sets to score on every sample, by name: GMT, a saved `modules.tsv`, or a marker table."""
    title: str | None = None
    """The study's name, at the head of the report. By default, that of its only sample, or of the
    folder that you run in."""
    genes: Names = Field(default=[], max_length=60)
    """Your favourite genes, up to 60. Each gets a map of its expression, in the report and as a PDF."""
    cell_cycle: bool = False
    """Score the cell cycle in each sample (human or mouse)."""
    preprocess: PreprocessSettings = Field(default_factory=PreprocessSettings)
    graph: GraphSettings = Field(default_factory=GraphSettings)
    lmd: LmdSettings = Field(default_factory=LmdSettings)
    modules: ModuleSettings = Field(default_factory=ModuleSettings)
    programs: StudySettings = Field(default_factory=StudySettings)
    enrichment: EnrichmentSettings = Field(default_factory=EnrichmentSettings)
    dicolo: DicoloSettings = Field(default_factory=DicoloSettings)
    transport: TransportSettings = Field(default_factory=TransportSettings)
    benchmark: BenchmarkSettings = Field(default_factory=BenchmarkSettings)

    def results_folder(self) -> str:
        """`results` in a form that Snakemake's patterns can start with."""
        folder = Path(os.path.normpath(self.results))
        text = str(folder if folder.parts else folder.absolute())
        if "{" in text or "}" in text:
            raise InputError(
                f"`results` is '{text}', and Snakemake takes braces there for wildcards. Name a "
                "folder without braces, such as 'results'."
            )
        return text

    def used_columns(self) -> set[str]:
        """The names that the contrasts look for in the sheet."""
        return {
            column_name(column)
            for contrast in self.contrasts.values()
            for column in (contrast.trait or contrast.column, *contrast.adjust)
        }

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not (self.samples or self.benchmark.datasets):
            raise ValueError("'samples' is missing. Add the path of the sample sheet.")
        return self

    @model_validator(mode="before")
    @classmethod
    def _without_empty_sections(cls, values: Any) -> Any:
        # YAML reads a section whose entries are all commented out as null.
        return {key: value for key, value in values.items() if value is not None}
