"""h5ad and Loom files, of which only the needed elements are loaded."""

import warnings
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from localgenes.errors import InputError, listing
from localgenes.io.stored import GLIMPSE, Layer, Stored, spaced_rows
from localgenes.numerics.matrices import sparsified
from localgenes.numerics.threads import spans

_VALUES_PER_BLOCK = 4_000_000
_WIDEST_EMBEDDING = 1024
_LARGEST_DENSE_GRAPH = 10_000
_LOOM_CELLS = ("CellID", "cell_id", "obs_names", "cell_names", "Barcode", "barcode")
_LOOM_GENES = ("Gene", "var_names", "gene_names", "gene_name", "Accession")


def _matrix(element: h5py.Group | h5py.Dataset) -> Any:
    if isinstance(element, h5py.Group):
        return anndata.io.read_elem(element)
    rows, columns = element.shape
    chunk = element.chunks[0] if element.chunks else 1
    height = chunk * max(1, _VALUES_PER_BLOCK // (chunk * max(columns, 1)))
    blocks = [sparsified(element[block]) for block in spans(rows, height)]
    return sparse.vstack(blocks, "csr") if blocks else sparse.csr_matrix(element.shape)


def _layer(
    element: h5py.Group | h5py.Dataset, var: pd.DataFrame, transposed: bool = False
) -> Layer:
    def glimpse() -> np.ndarray:
        if isinstance(element, h5py.Group):
            return element["data"][:GLIMPSE]
        return spaced_rows(element)

    return Layer(var, lambda: _matrix(element).T if transposed else _matrix(element), glimpse)


def _is_matrix(element: Any) -> bool:
    return (
        "data" in element if isinstance(element, h5py.Group) else getattr(element, "ndim", 0) == 2
    )


def read_h5ad(file: h5py.File) -> Stored:
    """An AnnData file of any age."""
    if "obs" not in file:
        raise InputError("this HDF5 file is not an AnnData file. Save it with write_h5ad.")
    with warnings.catch_warnings(action="ignore"):  # about old formats and repeated names
        if not isinstance(file["obs"], h5py.Group):
            return Stored.of(anndata.read_h5ad(file.filename))
        obs, var = anndata.io.read_elem(file["obs"]), anndata.io.read_elem(file["var"])
        raw = None
        if _is_matrix(file.get("raw/X")):
            raw_var = anndata.io.read_elem(file["raw/var"])
            raw = _layer(file["raw/X"], raw_var)
            if var.index.is_unique:  # CELLxGENE's symbols may be in the main table alone
                for column in var.columns.difference(raw_var.columns):
                    raw_var[column] = var[column].reindex(raw_var.index)
        main = _layer(file["X"], var) if _is_matrix(file.get("X")) else None
        layers = {name: _layer(element, var) for name, element in file.get("layers", {}).items()}
        stored = Stored.like_anndata(obs, main, layers, raw)
        for name, element in file.get("obsm", {}).items():
            if isinstance(element, h5py.Dataset):
                narrow = element.ndim == 2 and element.shape[1] <= _WIDEST_EMBEDDING
            else:
                narrow = 0 < len(element.attrs.get("column-order", ())) <= _WIDEST_EMBEDDING
            if narrow:
                stored.obsm[name] = anndata.io.read_elem(element)
        for name, element in file.get("obsp", {}).items():
            if isinstance(element, h5py.Group) or len(element) <= _LARGEST_DENSE_GRAPH:
                stored.obsp[name] = _matrix(element)
    return stored


def _loom_attributes(group: h5py.Group, keys: tuple[str, ...]) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            name: values.asstr("utf-8")[:] if h5py.check_string_dtype(values.dtype) else values[:]
            for name, values in group.items()
            if values.ndim == 1 and values.dtype.names is None
        }
    )
    key = next((key for key in keys if key in table), None)
    if key is None:
        raise InputError(
            f"{group.name} has {listing(table)}, and no names. Store them as '{keys[0]}'."
        )
    return table.set_index(key)


def read_loom(file: h5py.File) -> Stored:
    """A Loom file, whose matrices are genes by cells."""
    obs = _loom_attributes(file["col_attrs"], _LOOM_CELLS)
    var = _loom_attributes(file["row_attrs"], _LOOM_GENES)
    layers = {name: _layer(element, var, True) for name, element in file.get("layers", {}).items()}
    stored = Stored.like_anndata(obs, _layer(file["matrix"], var, True), layers)
    stored.obsm = {
        name: values[:] for name, values in file["col_attrs"].items() if values.ndim == 2
    }
    return stored
