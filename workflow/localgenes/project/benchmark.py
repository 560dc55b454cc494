"""The config's `benchmark` section."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from localgenes.errors import suggestion
from localgenes.project.sources import DOWNLOADS, Name, Source
from localgenes.settings import FilePath, Names, Positive, Settings, Share, as_list

METHODS = Path(__file__).parents[1] / "benchmark"
OPTIONAL_METHODS = ("locat", "memento")  # each has its own environment
TrialName = Literal[
    "decoys",
    "markers",
    "noise",
    "halves",
    "half_depth",
    "third_of_cells",
    "tenth_of_cells",
    "fractional",
    "random_donors",
    "blind",
    "blind_500",
    "replicates",
    "seeds",
    "near_pairs",
    "ablation",
    "relabelings",
    "halved_type",
    "program_agreement",
]
PairFigure = Literal["lmd_4", "lmd_5", "lmd_6a", "dicolo_4", "dicolo_s6"]
Fraction = Annotated[float, Field(gt=0, le=1)]


def methods_in(folder: str) -> list[str]:
    """A method is a file in its benchmark's folder."""
    return sorted(path.stem for path in (METHODS / folder).glob("[!_]*.py"))


def _usual(folder: str) -> list[str]:
    return [name for name in methods_in(folder) if name not in OPTIONAL_METHODS]


def _require_among(what: str, names: Iterable[str], known: Iterable[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"there is no {what} '{name}'. {suggestion(name, known)}")


class Published(Settings):
    """LMD's published results on a data set, to be set beside ours."""

    scores: dict[str, float] = {}
    """Scores of the first genes, best first."""
    selected: Positive | None = None
    """How many genes the knee selects."""


class Dataset(Source):
    """Real data for the benchmarks."""

    url: str | None = None
    """Where to fetch it from. `path` must then be in `resources/downloads`."""
    member: str | None = None
    """If `url` is a tar archive, the name of the file to take from it."""
    subset: str | None = None
    """One of the config's `subsets`: only those cells are used."""
    labels: str | None = None
    """The column of cell types, which the fold-change gold standard needs."""
    samples: str | None = None
    """The column of samples, which the trials of programs and of donors need."""
    donors: str | None = None
    """The column of donors, if a donor has several samples."""
    conditions: str | None = None
    """The column of two conditions, which the trial `seeds` needs."""
    species: Literal["human", "mouse"] | None = None
    """`human` or `mouse`. With `tissues`, it picks the known markers from each database."""
    tissues: Names = []
    """Tissues, as the marker databases name them."""
    databases: Names | None = None
    """Which of the `marker_databases` apply to it. By default, all."""
    embedding: str = "X_pca"
    """The methods get its first 20 columns. `X_pca_input` is the file's own PCA."""
    min_gene_cells: int = Field(default=0, ge=0)
    """Drop genes that fewer cells detect, before normalizing."""
    include_bounds: bool = False
    """Also rank genes in exactly 10 cells or half of them, as the LMD paper's code does."""
    published: Published = Field(default_factory=Published)

    @model_validator(mode="after")
    def _downloads_apart(self) -> Self:
        # Snakemake deletes what it is about to make again, so that must not be a user's own file.
        path = Path(self.path)
        if self.url and (not path.is_relative_to(DOWNLOADS) or ".." in path.parts):
            raise ValueError(f"with a `url`, `path` must be in {DOWNLOADS}/, not '{self.path}'.")
        return self


class Trial(Settings):
    """One kind of calibration trial."""

    datasets: Names
    """The data sets to run it on."""
    repeats: Positive = 20
    """Runs per data set, each with its own seed."""


class MarkerBenchmark(Settings):
    """The LMD paper's comparison of methods that rank markers."""

    datasets: Names | None = None
    """By default, every data set that has `labels`, or `species` and `tissues`."""
    methods: Names = _usual("marker_methods")
    """The methods to run. `locat` can be added."""
    density_genes: list[Annotated[int, Field(ge=3)]] = [
        20,
        50,
        100,
        200,
        300,
        500,
        1000,
        2000,
        4000,
    ]
    """The numbers of top genes to compute the density index for."""


class Sweeps(Settings):
    """The values that each sweep of LMD's robustness takes. An empty list skips the sweep."""

    neighbors: list[Positive] = [3, 5, 10, 20, 30, 50]
    """Neighbours per cell."""
    space: list[Annotated[int, Field(ge=2)] | Literal["tsne"]] = [10, 20, 30, 50, 100, "tsne"]
    """Principal components, or a two-dimensional t-SNE."""
    graph: list[Literal["knn", "snn", "gaussian"]] = ["knn", "snn", "gaussian"]
    """Kinds of graph."""
    cells: list[Positive] = [50, 100, 200, 500, 1000, 2000, 5000]
    """Random cells to keep. Numbers above the data set's are left out."""
    depth: list[Fraction] = [0.001, 0.005, 0.01, 0.05, 0.1, 0.25, 0.5]
    """The share of molecules to keep."""
    values: list[Literal["log", "binary"]] = ["log", "binary"]
    """What is diffused: log-normalized or binarized expression."""
    ambient: list[Share] = [0.02, 0.1, 0.3]
    """Counts added to 500 genes in all cells, as a share of each gene's own."""
    rare_type: list[Fraction] = [0.05, 0.1, 0.25, 0.5, 1]
    """The share to keep of one cell type, for the two largest that have modules of their own."""
    type_bias: list[Literal["all"]] = ["all"]
    """Compare, by cell type, how many of LMD's and of the gold standards' genes cells detect."""
    coarse: list[Annotated[int, Field(ge=20)]] = [500, 1000, 2000, 5000, 10_000]
    """Metacells to coarse-grain to. Numbers above the data set's cells are left out."""
    resolution: list[Annotated[float, Field(gt=0)]] = [0.5, 1, 2, 5, 10]
    """Louvain's resolution, for Wilcoxon and COSG."""


class Robustness(Settings):
    """The LMD paper's tests of robustness."""

    datasets: Names = []
    """The data sets to run every sweep on. They need `labels`."""
    sweeps: Sweeps = Field(default_factory=Sweeps)


class Scenario(Settings):
    """Two conditions, one of which receives a simulated module."""

    datasets: Annotated[Names, Field(min_length=1, max_length=2)]
    """Two data sets, or one to halve at random."""
    cells: Annotated[int, Field(ge=100)] | None = None
    """The most cells in each. Both are cut to the same number."""


class DifferentialBenchmark(Settings):
    """The DiCoLo paper's simulation. Each sweep holds the other two at 0.1, 0.4 and 15."""

    scenarios: dict[Name, Scenario] = {}
    """The scenarios, by name."""
    methods: Names = _usual("differential_methods")
    """The methods to run. `memento` can be added."""
    repeats: Positive = 20
    """Simulations per value. The conditions take turns to receive the module."""
    share: list[Annotated[float, Field(gt=0, lt=1)]] = [0.03, 0.04, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3]
    """The neighbourhood's share of the cells."""
    dropout: list[Annotated[float, Field(ge=0, le=0.95)]] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
    """The chance that a simulated count is lost."""
    genes: list[Positive] = [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]
    """The module's size."""

    def cases(self) -> list[tuple[str, float, dict[str, float]]]:
        """Each swept parameter and value, with the simulation's three settings."""
        usual = {"share": 0.1, "dropout": 0.4, "genes": 15}
        return [
            (name, value, usual | {name: value}) for name in usual for value in getattr(self, name)
        ]


class Comparison(Settings):
    """Data sets that the papers' figures show side by side."""

    datasets: Annotated[Names, Field(min_length=2)]
    """Modules come from the first. DiCoLo compares it with the second."""
    figures: Annotated[list[PairFigure], BeforeValidator(as_list)] = list(get_args(PairFigure))
    """Which figures to draw for it."""
    genes: Names = []
    """Genes whose modules to show: two in `lmd_4`, one in `lmd_5`. By default, top markers."""
    neighbors: list[Annotated[int, Field(ge=2)]] = [5, 15, 20, 25]
    """For `dicolo_s6`: neighbours per cell, to compare with the default."""
    diffusion_components: list[Annotated[int, Field(ge=0)]] = [0, 5, 15, 20, 25]
    """For `dicolo_s6`: dimensions of the diffusion map, likewise. 0 uses the principal components."""


class BenchmarkSettings(Settings):
    """What `snakemake benchmark`, `figures` and `calibration` measure."""

    datasets: dict[Name, Dataset] = {}
    """The data sets, by name."""
    marker_databases: dict[Name, FilePath] = {}
    """Known markers, by name: a path or an address. CellMarker's workbook, PanglaoDB's table, or
    your own with the columns `species`, `tissue` and `gene`."""
    markers: MarkerBenchmark = Field(default_factory=MarkerBenchmark)
    robustness: Robustness = Field(default_factory=Robustness)
    differential: DifferentialBenchmark = Field(default_factory=DifferentialBenchmark)
    comparisons: dict[Name, Comparison] = {}
    """For the figures that show several data sets, by name."""
    calibration: dict[TrialName, Trial] = {}
    """Trials, by kind. `config/calibration.yaml` has them all."""

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        groups = self.calibration, self.differential.scenarios, self.comparisons
        for user in (
            self.markers,
            self.robustness,
            *(one for group in groups for one in group.values()),
        ):
            _require_among("data set", user.model_dump()["datasets"] or [], self.datasets)
        for dataset in self.datasets.values():
            _require_among("marker database", dataset.databases or [], self.marker_databases)
        _require_among("method", self.markers.methods, methods_in("marker_methods"))
        _require_among("method", self.differential.methods, methods_in("differential_methods"))
        for name in self.robustness.datasets:
            if not self.datasets[name].labels:
                raise ValueError(
                    f"the sweeps need cell types. Give data set '{name}' its `labels`."
                )
        for name in self.ranked_datasets():
            if not (self.datasets[name].labels or self.databases_of(name)):
                raise ValueError(f"data set '{name}' has no gold standard. Give it `labels`.")
        return self

    def database_files(self) -> dict[str, str]:
        """Each marker database's file, downloaded or not."""
        return {
            name: f"{DOWNLOADS}/markers/{name}{''.join(Path(place).suffixes)}"
            if "://" in place
            else place
            for name, place in self.marker_databases.items()
        }

    def databases_of(self, name: str) -> dict[str, str]:
        """The files of the databases that give a data set a gold standard."""
        dataset, files = self.datasets[name], self.database_files()
        chosen = files if dataset.databases is None else dataset.databases
        return {key: files[key] for key in chosen} if dataset.species and dataset.tissues else {}

    def ranked_datasets(self) -> list[str]:
        """The data sets of the marker benchmark."""
        usual = [
            name for name, own in self.datasets.items() if own.labels or self.databases_of(name)
        ]
        return usual if self.markers.datasets is None else self.markers.datasets

    def downloads(self) -> dict[str, dict[str, str | None]]:
        """By the path that it is fetched to, each file's `url`, `member` and `kind`."""
        places = self.marker_databases
        return {
            path: {"url": places[name], "member": None, "kind": "markers"}
            for name, path in self.database_files().items()
            if path != places[name]
        } | {
            own.path: {"url": own.url, "member": own.member, "kind": "counts"}
            for own in self.datasets.values()
            if own.url
        }
