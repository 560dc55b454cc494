"""Reading one file, whatever its format, into one form."""

import logging
import lzma
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique
from smart_open import open as open_compressed

from localgenes.errors import InputError, concerning, listing, suggestion
from localgenes.io import features, groups, spatial, vendors
from localgenes.io.choose import Chosen, choose_matrix
from localgenes.io.kinds import LINEAR_TOTAL_COLUMN, Kind
from localgenes.io.locate import Location, locate
from localgenes.io.market import read_matrix_market
from localgenes.io.metadata import read_metadata
from localgenes.io.spelling import turned_into_dates
from localgenes.io.stored import Stored
from localgenes.io.tables import read_count_table
from localgenes.io.tenx import read_tenx
from localgenes.numerics.matrices import cell_totals
from localgenes.settings import ReadSettings, takes

log = logging.getLogger(__name__)
NOTES = "localgenes_notes"
_R_SUFFIXES = (".rds", ".rda", ".rdata", ".robj")
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".dge", ".mat")
_HDF5_SUFFIXES = (".h5ad", ".h5mu", ".loom", ".h5")
_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    """Name the file in any error, and put a library's failure on it in one line."""
    with concerning(str(path)):
        try:
            yield
        except (InputError, MemoryError, ImportError):
            raise
        except UnicodeDecodeError as error:
            raise InputError("its text is not UTF-8. Save it as UTF-8.") from error
        except Exception as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
            if isinstance(error, OSError) and error.errno and error.errno > 0:
                problem = (
                    f"the system cannot open it ({cause}). Check its permissions, and close any "
                    "program that is writing to it."
                )
            elif isinstance(error, OSError | EOFError | zlib.error | lzma.LZMAError):
                problem = f"it may be truncated or corrupt ({cause}). Download or export it again."
            else:
                problem = (
                    f"its content is not what its format leads us to expect ({cause}). If the program "
                    "that wrote it opens it, export the counts as h5ad; otherwise download it again."
                )
            raise InputError(problem) from error


def _open(location: Location, options: ReadSettings, files: ExitStack) -> Stored:
    path = location.matrix
    is_compressed = path.suffix.lower() in _COMPRESSIONS
    suffix = (path.with_suffix("") if is_compressed else path).suffix.lower()
    if location.genes:
        return read_matrix_market(location)
    if path.is_dir():
        import zarr

        file = zarr.open_group(path, mode="r")
    elif suffix in _R_SUFFIXES:
        from localgenes.io.r_files import read_r_file

        return read_r_file(path, options)
    elif suffix in _TEXT_SUFFIXES:
        return read_count_table(path, options.genes_in or location.layout.genes_in)
    elif suffix in _HDF5_SUFFIXES:
        if is_compressed:  # HDF5 is read out of order
            unpacked = Path(files.enter_context(tempfile.TemporaryDirectory()), path.stem)
            with open_compressed(path.absolute(), "rb") as source, unpacked.open("wb") as target:
                shutil.copyfileobj(source, target)
            path = unpacked
        file = files.enter_context(h5py.File(path))
    else:
        raise InputError(
            vendors.REFUSED.get(suffix)
            or f"'{suffix}' is not a known format. Give .h5ad, .h5mu, .loom, a folder or file of 10x, "
            "an object of R (.rds, .RData) or a table (.csv, .tsv, .txt)."
        )
    if "mod" in file:
        return groups.read_mudata(file, options.part)
    if suffix == ".h5" and "obs" not in file:
        return read_tenx(file, options.part)
    return groups.read_loom(file) if suffix == ".loom" else groups.read_anndata(file)


def _upright(stored: Stored, genes_in: str | None) -> Stored:
    """With genes as the features, if the file has them as its cells."""
    first = next(iter(stored.every_layer().values()), None)
    if genes_in or first is None or not features.are_transposed(stored.obs.index, first.var.index):
        return stored
    stored.notes.append(
        f"The file is transposed: it has genes ({listing(stored.obs.index[:2])}) in the place of "
        "cells. It is read the other way round."
    )
    return stored.transposed(first.var)


def _one_genome(chosen: Chosen, genome: str | None) -> Chosen:
    """The genes of the genome that `part` names, which nothing else in the file has claimed."""
    genomes = features.genomes_in(chosen.var)
    if genome is None:
        if len(genomes) > 1:
            chosen.notes.append(
                f"The genomes {listing(genomes)} are all kept; `part` can name one."
            )
        return chosen
    own, names = features.of_genome(chosen.var, genome)
    if not own.any():
        remedy = suggestion(genome, genomes) if len(genomes) > 1 else "Remove `part`."
        raise InputError(f"`part` is '{genome}', which is no part of this file. {remedy}")
    if not own.all():
        chosen.notes.append(f"{np.sum(~own):,} genes that are not of '{genome}' are left out.")
    return replace(chosen, matrix=chosen.matrix[:, own], var=chosen.var.set_axis(names)[own])


def _tidy(table: pd.DataFrame, what: str, notes: list[str]) -> pd.DataFrame:
    """Unique text names, and columns that h5ad can store."""
    names = pd.Index([str(name).strip() or "unnamed" for name in table.index], dtype=object)
    if repeats := names.duplicated().sum():
        notes.append(f"{repeats:,} {what} repeat an earlier name, and get the suffixes -1, -2, ...")
    table = table.set_axis(make_index_unique(names)).rename(
        columns=lambda name: str(name).replace("/", "_")
    )
    table = table.drop(columns=["", "_index"], errors="ignore")
    for column in table.columns[table.dtypes == "object"]:
        table[column] = table[column].map(str, na_action="ignore").astype("category")
    return table


def assemble(stored: Stored, chosen: Chosen) -> AnnData:
    """The chosen matrix's cells and genes, with the file's metadata, embeddings and graphs."""
    notes = stored.notes + chosen.notes
    var, source = features.with_symbols(chosen.var)
    if source:
        notes.append(f"Genes are named by symbol, from '{source}'.")
    if dates := turned_into_dates(var.index):
        notes.append(f"A spreadsheet has turned genes' names into dates: {listing(dates, 4)}.")
    obsm = {name: np.asarray(points) for name, points in stored.obsm.items()}
    if "spatial" not in obsm and (points := spatial.coordinates_in(stored.obs)) is not None:
        obsm["spatial"] = points
    adata = AnnData(
        chosen.matrix,
        _tidy(stored.obs, "cells", notes),
        _tidy(var, "genes", notes),
        obsm={
            name: points
            for name, points in obsm.items()
            if points.dtype.kind in "fiu" and points.ndim == 2
        },
        obsp=stored.obsp,
    )
    if chosen.kind in (Kind.ESTIMATED, Kind.PER_CELL):
        adata.obs[LINEAR_TOTAL_COLUMN] = cell_totals(chosen.matrix)
    if (outside := spatial.off_tissue(adata.obs)).any():
        if outside.all():
            raise InputError("`in_tissue` is 0 for every spot. Correct or remove that column.")
        notes.append(
            f"{outside.sum():,} of {len(outside):,} spots are off the tissue, and are left out."
        )
        adata = adata[~outside].copy()
    adata.uns[NOTES] = notes
    return adata


@takes(ReadSettings)
def read(
    path: str | Path,
    *,
    layer: str | None = None,
    part: str | None = None,
    genes_in: Literal["rows", "columns"] | None = None,
    metadata: str | Path | None = None,
) -> AnnData:
    """Read counts from AnnData, MuData, Loom, an object of R, a table, or an instrument's folder.

    Returns
    -------
    Cells by genes, with the counts in sparse `X` wherever the file kept them, and its cell
    metadata, embeddings and graphs. A file that has only log-normalized values gives
    those, and `preprocess` then leaves them as they are. `uns["localgenes_notes"]` says what
    was chosen or left out.

    Raises
    ------
    InputError
        If the file is broken, ambiguous, or holds only scaled values.
    """
    options, path = ReadSettings.among(locals()), Path(path).expanduser()
    with _explaining(path), ExitStack() as files:
        location = locate(path, options.part)
        stored = _upright(_open(location, options, files), options.genes_in)
        within = str(location.matrix.relative_to(path))
        if Path(within).parent.name:
            stored.notes.insert(0, f"The folder's matrix is {within}.")
        if location.positions:
            spots = spatial.spot_table(location.positions, stored.obs.index)
            stored.obs = stored.obs.assign(in_tissue=spots["in_tissue"].to_numpy(int))
            stored.obsm["spatial"] = spatial.coordinates_in(spots)
        is_claimed = options.part == stored.part or (options.part or "") in within
        chosen = _one_genome(
            choose_matrix(stored, options.layer), None if is_claimed else options.part
        )
    tables = dict.fromkeys(Path(own) for own in (location.cell_table, options.metadata) if own)
    for table in tables:
        with _explaining(table):
            added, note = read_metadata(locate(table).matrix, stored.obs.index)
        stored.notes.append(note)
        stored.obs = stored.obs.assign(**{name: column.array for name, column in added.items()})
    with _explaining(path):
        adata = assemble(stored, chosen)
    log.info(
        f"{location.matrix}: {adata.n_obs:,} cells, {adata.n_vars:,} genes; {chosen.kind} in '{chosen.name}'"
    )
    for note in adata.uns[NOTES]:
        log.info(note)
    return adata
