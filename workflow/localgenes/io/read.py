"""Reading one file, whatever its format, into one form."""

import logging
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique

from localgenes.errors import InputError, concerning
from localgenes.io import hdf5, tables, tenx
from localgenes.io.locate import Location, locate
from localgenes.io.stored import Chosen, Stored, choose_matrix
from localgenes.settings import ReadSettings, takes

log = logging.getLogger(__name__)
_R_SUFFIXES = (".rds", ".rda", ".rdata", ".robj")
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".dge", ".mat")
_IDENTIFIER = r"ENS[A-Z]*G\d+(?:\.\d+)?|\d+"
_SYMBOL_COLUMN = re.compile(
    r"(feature|gene|external_gene|hgnc|mgi)?[_. ]?(symbol|name|short_name)s?|genes?|features?",
    re.IGNORECASE,
)
_OTHER_FEATURES = r".* Capture|Protein Expression|Peaks|Custom|ADT|ATAC|HTO"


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
            raise InputError(
                f"it cannot be read, and may be truncated or corrupt ({cause}). Download or export it again."
            ) from error


def _open(location: Location, options: ReadSettings, files: ExitStack) -> Stored:
    path = location.matrix
    suffix = Path(path.name.lower().removesuffix(".gz").removesuffix(".bz2")).suffix
    if location.genes and location.barcodes:
        return tenx.read_matrix_market(path, location.genes, location.barcodes)
    if suffix in _R_SUFFIXES:
        from localgenes.io.seurat import read_seurat

        return read_seurat(path, options.part)
    if suffix in _TEXT_SUFFIXES:
        return tables.read_count_table(path, options.genes_in)
    if suffix not in (".h5ad", ".loom", ".h5"):
        raise InputError(
            f"'{suffix}' is not a known format. Give .h5ad, 10x (a folder, .mtx or .h5), .loom, a Seurat "
            "object (.rds, .RData, .Robj) or a table (.csv, .tsv, .txt)."
        )
    if path.suffix.lower() != suffix:
        raise InputError("an HDF5 file cannot be read while compressed. Unzip it.")
    file = files.enter_context(h5py.File(path))
    if suffix == ".h5" and "obs" not in file:
        return tenx.read_hdf5(path, options.part)
    return hdf5.read_loom(file) if suffix == ".loom" else hdf5.read_h5ad(file)


def _with_symbols(var: pd.DataFrame) -> pd.DataFrame:
    """Name genes by symbol where the index has identifiers and a column has symbols."""
    identifiers = var.index.astype(str)
    if identifiers.str.fullmatch(_IDENTIFIER).mean() > 0.5:
        for column in filter(_SYMBOL_COLUMN.fullmatch, map(str, var.columns)):
            symbols = var[column].astype(object).fillna("").astype(str).to_numpy()
            if pd.Index(symbols).str.fullmatch(_IDENTIFIER).mean() < 0.9:
                log.info(f"Genes are named by the column '{column}'")
                names = np.where(np.isin(symbols, ["", "nan"]), identifiers, symbols)
                return var.assign(gene_ids=identifiers).set_axis(pd.Index(names, dtype=object))
    return var


def _tidy(table: pd.DataFrame, what: str) -> pd.DataFrame:
    """Unique text names, and columns that h5ad can store."""
    names = pd.Index([str(name).strip() or "unnamed" for name in table.index], dtype=object)
    if repeats := names.duplicated().sum():
        log.info(f"{repeats:,} {what} repeat an earlier name, and get the suffixes -1, -2, ...")
    table = table.set_axis(make_index_unique(names)).rename(
        columns=lambda name: str(name).replace("/", "_")
    )
    table = table.drop(columns=["", "_index"], errors="ignore")
    for column in table.columns[table.dtypes == "object"]:
        table[column] = table[column].map(str, na_action="ignore").astype("category")
    return table


def assemble(stored: Stored, chosen: Chosen) -> AnnData:
    """The chosen matrix's genes, with the file's metadata, embeddings and graphs."""
    matrix, var = chosen.matrix, chosen.var
    # HTSeq's totals of unassigned reads start with two underscores.
    genes = ~var.index.astype(str).str.startswith("__")
    for column in {"feature_types", "feature_type"} & set(var):
        genes &= ~var[column].astype(str).str.fullmatch(_OTHER_FEATURES).to_numpy()
    if not genes.any():
        raise InputError("no feature is a gene. Supply the gene expression library.")
    if not genes.all():
        log.info(f"{np.count_nonzero(~genes):,} features that are not genes are left out")
        matrix, var = matrix[:, genes], var[genes]
    obsm = {name: np.asarray(points) for name, points in stored.obsm.items()}
    return AnnData(
        matrix,
        _tidy(stored.obs, "cells"),
        _tidy(_with_symbols(var), "genes"),
        obsm={
            name: points
            for name, points in obsm.items()
            if points.dtype.kind in "fiu" and points.ndim == 2
        },
        obsp=stored.obsp,
    )


@takes(ReadSettings)
def read(path: str | Path, **settings: Any) -> AnnData:
    """Read counts from h5ad, 10x, Loom, a Seurat object or a text table.

    Returns
    -------
    Cells by genes, with the counts in sparse `X` wherever the file kept them, and its cell
    metadata, embeddings and graphs. A file that has only log-normalized values gives
    those, and `preprocess` then leaves them as they are.

    Raises
    ------
    InputError
        If the file is broken, ambiguous, or holds only scaled values.
    """
    options, path = ReadSettings.of(settings), Path(path)
    with _explaining(path), ExitStack() as files:
        location = locate(path, options.part)
        stored = _open(location, options, files)
        if location.positions:
            stored.obsm["spatial"] = tenx.spot_positions(location.positions, stored.obs.index)
        chosen = choose_matrix(stored, options.layer)
    if options.metadata:
        with _explaining(Path(options.metadata)):
            locate(options.metadata)
            added = tables.read_metadata(Path(options.metadata), stored.obs.index)
        if unlisted := added.isna().all(axis=1).sum():
            log.warning(f"{unlisted:,} cells are not in {options.metadata}")
        stored.obs = stored.obs.assign(**{name: column.array for name, column in added.items()})
    with _explaining(path):
        adata = assemble(stored, chosen)
    log.info(
        f"{location.matrix}: {adata.n_obs:,} cells, {adata.n_vars:,} genes; {chosen.kind} in '{chosen.name}'"
    )
    return adata
