"""A study's programs, found and measured in one call."""

from dataclasses import dataclass, field, replace

import pandas as pd
from anndata import AnnData

from localgenes.numerics.threads import serial_blas
from localgenes.preprocessing.cells import cell_types, donors_of, samples_of
from localgenes.programs.discovery import discover
from localgenes.programs.readings import Readings
from localgenes.programs.summary import summarize, with_names
from localgenes.programs.tables import ALL_CELLS
from localgenes.settings import ProgramSettings, takes

_DEFAULT = ProgramSettings.model_construct()


@dataclass(frozen=True, repr=False)
class Programs:
    """The gene programs of a study.

    Attributes
    ----------
    genes
        By gene: its `program`, and its `weight` in it. Each program's best genes come first.
    summary
        By program: `name`, `n_genes`, `top_genes`, `cell_type`, `gene_set`, `active_share`, the
        `samples` that have it, their number `n_samples`, `private_to`, and `flags`.
    activity
        Cells by programs: the chance that the program is on, at one depth for all cells.
    by_sample
        A row per program, sample and group of `cells` ("all", or a type): `level`, `share`,
        `colocalization` and `n_cells`.
    markers
        LMD's table for the pooled cells. Its index is the background for `enrich`.
    """

    genes: pd.DataFrame
    summary: pd.DataFrame
    activity: pd.DataFrame
    by_sample: pd.DataFrame
    markers: pd.DataFrame = field(repr=False)
    obs: pd.DataFrame = field(repr=False)
    cells: pd.DataFrame = field(repr=False)
    readings: Readings = field(repr=False)

    def __repr__(self) -> str:
        lines = [f"{number:>3}  {name}" for number, name in self.summary["name"].head(10).items()]
        first = f"{len(self.summary)} programs in {len(self.activity):,} cells"
        return "\n".join(
            [first, *lines, "Tables: .summary, .genes, .activity, .by_sample, .markers"]
        )

    def with_gene_sets(self, enrichment: pd.DataFrame) -> "Programs":
        """The same programs, each also named by its best set in `enrichment`, from `enrich`."""
        return replace(self, summary=with_names(self.summary, self.genes, enrichment))


def in_all_and_by_type(readings: Readings, groups: pd.DataFrame, labels: pd.Series) -> pd.DataFrame:
    """`readings.measure` for each group's cells, and for those of each label."""
    # A type that is itself called "all" must not pass for all cells.
    types = labels.replace(ALL_CELLS, f"'{ALL_CELLS}'").to_numpy()
    parts = [readings.measure(groups.assign(cells=cells)) for cells in (ALL_CELLS, types)]
    table = pd.concat([part for part in parts if len(part)] or parts[:1])
    return table.sort_values("program", kind="stable", ignore_index=True)


@serial_blas
def measure_programs(
    study: AnnData,
    genes: pd.DataFrame,
    markers: pd.DataFrame,
    labels: str | None = None,
    threads: int | None = None,
) -> Programs:
    """Read programs whose genes are known in every cell of `study`."""
    types = cell_types(study.obs, labels)
    cells = pd.DataFrame({"sample": samples_of(study), "donor": donors_of(study), "label": types})
    readings = Readings(study, genes, threads)
    return Programs(
        genes,
        summarize(genes, readings, cells),
        pd.DataFrame(readings.activity, study.obs_names.rename("cell"), readings.programs),
        in_all_and_by_type(readings, cells[["sample"]], types),
        markers,
        study.obs.copy(),
        cells,
        readings,
    )


@takes(ProgramSettings)
def find_programs(
    study: AnnData,
    *,
    labels: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    embedding: str = _DEFAULT.embedding,
    genes: int = _DEFAULT.genes,
    max_cells: int = _DEFAULT.max_cells,
    min_size: int = _DEFAULT.min_size,
    max_likeness: float = _DEFAULT.max_likeness,
) -> Programs:
    """Find the gene programs of a whole study, without its conditions and without integration.

    The correlations of the localized genes are factored, and a gene joins the program in which its
    weight is highest:

        weight = sqrt(loading on the factor * correlation with the program's other genes)

    Parameters
    ----------
    study : AnnData, shape (n_cells, n_genes)
        All samples, from `pool` and then `preprocess`.
    labels
        The cells' column of types; by default a usual one, such as `cell_type`. Types only name
        the programs and group the cells of `by_sample`.
    threads
        How many threads to use; by default, all cores. Results do not depend on it.

    Returns
    -------
    Programs
        The tables `genes`, `summary`, `activity` (n_cells, n_programs) and `by_sample`, ready for
        `program_changes`.

    References
    ----------
    Kaiser (1958). Psychometrika. doi:10.1007/BF02289233
    """
    cell_types(study.obs, labels)  # a misspelt column fails before the search, not after it
    genes, markers = discover(study, ProgramSettings.among(locals()), seed, threads)
    return measure_programs(study, genes, markers, labels, threads)
