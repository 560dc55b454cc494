"""Every setting of the methods, with its default, range and description.

The Python API, the config schema and the reference in the docs all come from here.
"""

import functools
import inspect
import os
import textwrap
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self, TypeVar, cast, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from localgenes.errors import InputError, suggestion

Function = TypeVar("Function", bound=Callable[..., Any])
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[int, Field(ge=1)]

_BOUNDS = {
    "minimum": "at least",
    "exclusiveMinimum": "above",
    "maximum": "at most",
    "exclusiveMaximum": "below",
}
MAX_LOCATIONS = 16_000  # the solver's tour has 2**16 places, four for each location
MAX_PAIRWISE_GENES = 10_000


def _lower_case(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _path_as_text(value: Any) -> Any:
    return os.path.expanduser(value) if isinstance(value, str | os.PathLike) else value


def as_list(value: Any) -> Any:
    """One name may stand for a list of one, and YAML's unquoted true is the label True."""
    items = [value] if isinstance(value, str | int | float) else value
    return (
        [str(item) if isinstance(item, bool) else item for item in items]
        if isinstance(items, list)
        else items
    )


Names = Annotated[list[str], BeforeValidator(as_list)]
FilePath = Annotated[str, BeforeValidator(_path_as_text)]


def allowed_numbers(schema: Mapping[str, Any]) -> str:
    """A setting's range in words, from its JSON schema; empty if it has none."""
    phrases, has_range = [], False
    for option in schema.get("anyOf", [schema]):
        bounds = [f"{words} {option[key]:,.10g}" for key, words in _BOUNDS.items() if key in option]
        if bounds:
            kind = "a whole number" if option["type"] == "integer" else "a number"
            phrases.append(f"{kind} that is {' and '.join(bounds)}")
            has_range = True
        elif "const" in option:
            phrases.append(str(option["const"]))
    return ", or ".join(phrases) if has_range else ""


class Settings(BaseModel):
    """A group of settings that refuses unknown names."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`, and report all that is wrong with them at once."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = dict(cls._explain(problem) for problem in reversed(error.errors()))
            raise InputError("\n".join(reversed(problems.values()))) from None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """From a function's arguments. None stands for the default, unless the setting can be None."""
        return cls.of(
            {
                name: arguments[name]
                for name, field in cls.model_fields.items()
                if arguments[name] is not None or type(None) in get_args(field.annotation)
            }
        )

    @classmethod
    def _explain(cls, problem: Mapping[str, Any]) -> tuple[str, str]:
        """The setting's dotted name, without the labels of union members, and a sentence."""
        section, names = cls, []
        keyed, schema = False, {}
        for part in map(str, problem["loc"]):
            if keyed:
                keyed = False
            elif field := section.model_fields.get(part):
                schema = section.model_json_schema()["properties"][part]
                keyed = get_origin(field.annotation) is dict
                section = section_of(field.annotation) or Settings
            elif problem["type"] != "extra_forbidden":
                break
            names.append(part)
        name = ".".join(names)
        if problem["type"] == "extra_forbidden":
            return name, f"'{name}' is not a setting. {suggestion(names[-1], section.model_fields)}"
        if problem["type"] == "missing":
            return name, f"'{name}' is missing. Add it."
        if problem["type"] == "value_error":
            return name, (f"{name}: " if name else "") + str(problem["ctx"]["error"])
        remedy = f"It must be {allowed}" if (allowed := allowed_numbers(schema)) else problem["msg"]
        return name, f"'{name}' is {problem['input']!r}. {remedy}."

    def part_for(self, stage: type["Settings"]) -> dict[str, Any]:
        """The values of the settings that `stage` has."""
        return self.model_dump(include=set(stage.model_fields))


def section_of(annotation: Any) -> type[Settings] | None:
    """The group of settings that a field holds, alone or by name."""
    members = (annotation, *get_args(annotation))
    return next((m for m in members if isinstance(m, type) and issubclass(m, Settings)), None)


def takes(settings: type[Settings]) -> Callable[[Function], Function]:
    """For a function that has a group of settings as keywords: document them, and explain a misspelt one."""

    def decorate(function: Function) -> Function:
        parameters = inspect.signature(function).parameters

        @functools.wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            for name in keywords.keys() - parameters.keys():
                raise InputError(f"'{name}' is not a setting. {suggestion(name, parameters)}")
            return function(*arguments, **keywords)

        entries = [
            f"{name}\n{textwrap.indent(field.description or '', '    ')}"
            for name, field in settings.model_fields.items()
        ]
        section = ["", "Other Parameters", "----------------", *entries]
        checked.__doc__ = "\n".join([inspect.cleandoc(function.__doc__ or ""), *section])
        return cast(Function, checked)

    return decorate


class ReadSettings(Settings):
    """What a file cannot say for itself. An error asks for the one that is needed."""

    layer: str | None = None
    """The matrix to read, such as `X`, `raw`, `spliced` or `SCT/counts`. By default, the counts."""
    part: str | None = None
    """Which object of an R file, modality of MuData, matrix of a folder, or genome of a mixed
    reference to read, if there are several."""
    genes_in: Annotated[Literal["rows", "columns"] | None, BeforeValidator(_lower_case)] = None
    """`rows` or `columns`: where a text table has its genes, if its names do not show it. With
    either, no other file is taken to be transposed."""
    metadata: FilePath | None = None
    """A text table with a row per cell, whose columns are added to the cells' metadata."""


class Subset(Settings):
    """Cells chosen by label, by a marker gene, or by both at once."""

    column: str | None = None
    """A column of the cell metadata."""
    values: Names = []
    """Keep the cells that have one of these labels in `column`."""
    also: dict[str, Names] = {}
    """More columns, each with the labels that a cell must also have one of."""
    gene: str | None = None
    """A marker gene."""
    above: float = Field(default=0, ge=0)
    """Keep the cells whose log-normalized expression of `gene` is above this."""

    def labels(self) -> list[tuple[str, list[str]]]:
        """Each column, with the labels that a cell must have one of."""
        return [*([(self.column, self.values)] if self.column else []), *self.also.items()]

    @model_validator(mode="after")
    def _chooses_something(self) -> Self:
        if bool(self.column) != bool(self.values):
            raise ValueError("`column` and `values` go together. Give both.")
        if not (self.column or self.gene):
            raise ValueError("a subset needs `column` and `values`, or `gene`.")
        return self


class PreprocessSettings(Settings):
    """Quality control, normalization and principal components."""

    min_genes: Positive | None = None
    """Drop cells with fewer detected genes. 200 is usual for droplet data."""
    max_genes: Positive | None = None
    """Drop cells with more detected genes, which are often doublets."""
    max_mito_share: Share | None = None
    """Drop cells with a larger share of their counts in genes named MT- or mt: (any case), e.g. 0.1."""
    variable_genes: int = Field(default=2000, ge=10)
    """How many of the most variable genes (Seurat's VST) enter the PCA."""
    pcs: Annotated[int, Field(ge=2)] | Literal["elbow"] = 20
    """How many principal components to keep; `elbow` takes the knee of the first 50."""
    regress_cell_cycle: bool = False
    """Regress the S and G2/M scores out of the genes before PCA. Expression itself is unchanged."""


class GraphSettings(Settings):
    """The cell graph that LMD diffuses genes on."""

    kind: Literal["knn", "snn", "gaussian", "precomputed"] = "knn"
    """Nearest neighbours, shared neighbours, an adaptive kernel, or the file's own graph."""
    neighbors: int = Field(default=5, ge=1, le=200)
    """Neighbours per cell. More neighbours blur small populations."""
    embedding: str = "X_pca"
    """The coordinates to find neighbours in: `X_pca`, or a key of the file's `obsm`, such as
    `X_harmony`, `X_scVI` or `spatial`. The file's own `X_pca` is called `X_pca_input`."""
    alpha: float = Field(default=10, ge=2)
    """The exponent of the `gaussian` kernel; larger values cut off more sharply."""
    key: str = "connectivities"
    """Where in the file's `obsp` the `precomputed` graph is."""


class LmdSettings(Settings):
    """Which genes LMD scores, and against how large a null."""

    min_cells: int = Field(default=10, ge=0)
    """Score genes detected in more cells than this."""
    max_share: float = Field(default=1, gt=0, le=1)
    """Score genes detected in less than this share of the cells; 1 sets no limit. The LMD paper
    uses 0.5, which leaves out markers such as Ins1, Krt14 and LYZ."""
    include_bounds: bool = False
    """Also score genes exactly at either bound, as the LMD paper's marrow figures do."""
    permutations: Literal[0] | Annotated[int, Field(ge=1000, le=10**6)] = 4000
    """Shuffled genes behind `excess` and the p-values, which are at least 1 / (this + 1).
    0 gives the paper's score alone."""
    cross_fit: bool = True
    """Also require a gene to stand out on a graph built without it. Turn this off only
    if the graph owes nothing to expression, as a spatial one does."""


class ModuleSettings(Settings):
    """How LMD's genes are grouped into modules."""

    top: Annotated[int, Field(ge=2, le=MAX_PAIRWISE_GENES)] | None = None
    """Group this many of the best genes. By default, those that the knee selects. Either way,
    housekeeping genes and genes with a q-value of 0.05 or more are left out."""
    denoise: bool = True
    """Compare genes after ALRA has filled in dropouts. Only this grouping sees the filled values."""
    min_size: int = Field(default=10, ge=2)
    """The fewest genes in a module."""
    deep_split: int = Field(default=1, ge=0, le=4)
    """From 0 to 4: higher values cut the tree into more and smaller modules."""
    min_loading: Share = 0.5
    """Drop a gene whose scaled loading on its module's first eigenvector is lower."""
    resamples: int = Field(default=10, ge=0, le=1000)
    """Bootstrap resamples of the cells behind each module's `stability`; 0 leaves it out."""


class ProgramSettings(Settings):
    """How the programs of a whole study are found."""

    embedding: str = "X_pca"
    """The coordinates in which genes must localize, as `graph.embedding`. With one of the file's,
    no other genes enter a program."""
    genes: int = Field(default=3000, ge=10, le=MAX_PAIRWISE_GENES)
    """How many of the most localized genes are grouped."""
    max_cells: int = Field(default=20_000, ge=100)
    """Find the programs in this many cells, drawn evenly from the samples. All cells are then
    measured. Raise it to find populations of under one cell in a thousand."""
    min_size: int = Field(default=5, ge=3)
    """The fewest genes in a program."""
    max_likeness: float = Field(default=0.9, gt=0, le=1)
    """Merge programs whose scores, without their noise, correlate more than this."""


class EmbeddingSettings(Settings):
    """Where DiCoLo places the cells of each condition."""

    embedding: str = "X_pca"
    """The coordinates to start from, as `graph.embedding`. An integrated one is not needed."""
    pcs: int = Field(default=10, ge=2)
    """How many leading columns of `X_pca` or `X_pca_input` to use. Other embeddings are used whole."""


class HoldoutSettings(Settings):
    """Which cells DiCoLo keeps aside."""

    holdout: Literal[0] | Annotated[float, Field(ge=0.1, le=0.5)] = 0.1
    """The share of the donors, or else of the cells, that each fold holds out to test what is found
    without it. More is faster and finds less. 0 gives no p-values, as in the paper."""


class GeneSelectionSettings(Settings):
    """Which genes DiCoLo compares, besides those of the modules that the search finds."""

    variable_genes: int = Field(default=500, ge=0, le=4000)
    """How many of the most variable genes each condition contributes."""
    min_share: Share = 0.005
    """Contribute only genes detected in more than this share of a condition's cells."""
    max_share: float = Field(default=0.5, gt=0, le=1)
    """Contribute only genes detected in less than this share of a condition's cells."""


class DifferenceSettings(HoldoutSettings, EmbeddingSettings):
    """What counts as one of DiCoLo's modules."""

    min_size: int = Field(default=5, ge=2)
    """The fewest genes in a module."""
    prune: bool = True
    """Drop from each module the genes that follow it about as well in the other condition."""


class SearchSettings(DifferenceSettings, GeneSelectionSettings):
    """How DiCoLo's modules are found and tested."""

    screened_genes: int = Field(default=2500, ge=0, le=MAX_PAIRWISE_GENES)
    """How many of each condition's most localized genes may start a module. 0 keeps to the
    variable genes, as the paper does, which misses most weak modules."""


class CellCostSettings(EmbeddingSettings):
    """The cost of moving expression between the cells of one condition."""

    diffusion_components: int = Field(default=10, ge=0, le=50)
    """Dimensions of the diffusion map; 0 builds the graph on the embedding itself."""
    neighbors: int = Field(default=10, ge=2, le=200)
    """Neighbours per cell in the graph whose hop counts are the cost."""
    metacells: Annotated[int, Field(ge=10, le=MAX_LOCATIONS)] | None = 1000
    """Merge cells into at most this many metacells. `null` keeps single cells, up to 16,000."""

    def require_room_for(self, cells: int) -> None:
        """Refuse single-cell transport on more cells than the solver takes."""
        if self.metacells is None and cells > MAX_LOCATIONS:
            raise InputError(
                f"transport between single cells takes up to {MAX_LOCATIONS:,} cells, not {cells:,}. "
                "Set `metacells` to a number, such as 1000."
            )


class OperatorSettings(DifferenceSettings):
    """How DiCoLo compares the two conditions' gene graphs."""

    gene_neighbors: int = Field(default=10, ge=1, le=200)
    """The neighbour whose distance sets each gene's kernel width."""
    max_fdr: float = Field(default=0.2, gt=0, le=1)
    """Select genes whose local fdr is below both this and the component's expected fdr."""
    deep_split: int = Field(default=0, ge=0, le=4)
    """From 0 to 4: higher values cut the tree into more and smaller modules."""


class ComparisonSettings(OperatorSettings):
    """All that follows transport."""

    min_cells: int = Field(default=8, ge=0)
    """In each direction, a gene needs this many cells in that condition, unless it is included or
    in a module of the search. Rarer ones coincide by chance, and get a loading of 0."""


class DicoloSettings(ComparisonSettings, CellCostSettings, SearchSettings):
    """DiCoLo, for every contrast."""

    exact_pairs: Literal["near", "all"] = "near"
    """`near` solves transport exactly for each gene's 15 nearest and 4 other genes, and estimates
    the rest. With `all`, time grows with the square of the genes."""
    procedure: Literal["default", "paper"] = "default"
    """`paper` makes `screened_genes`, `holdout` and `min_cells` default to 0, `prune` to false, and
    `exact_pairs` to `all`."""

    @model_validator(mode="before")
    @classmethod
    def _as_published(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and values.get("procedure") == "paper":
            published = {"screened_genes": 0, "holdout": 0, "min_cells": 0, "prune": False}
            return {**published, "exact_pairs": "all", **values}
        return values


class TermSettings(Settings):
    """Which gene sets are tested."""

    min_genes: Positive = 3
    """Test the sets that have at least this many of the tested genes."""
    max_genes: Positive = 2000
    """Test the sets that have at most this many of the tested genes."""
