"""AnnData, MuData and Loom, in HDF5 or Zarr. Only the needed elements are loaded."""

import math
import warnings
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from localgenes.errors import InputError, listing
from localgenes.io import vendors
from localgenes.io.choose import choose_part
from localgenes.io.features import matches
from localgenes.io.stored import GLIMPSE, Layer, Stored, spaced_rows
from localgenes.numerics.matrices import sparsified
from localgenes.numerics.threads import spans

Element = Any  # a group or an array, of h5py or of zarr
_VALUES_PER_BLOCK = 4_000_000
_WIDEST_EMBEDDING = 1024
_LARGEST_DENSE_GRAPH = 10_000
_LOOM_CELLS = ("CellID", "cell_id", "obs_names", "cell_names", "Barcode", "barcode")
_LOOM_GENES = ("Gene", "var_names", "gene_names", "gene_name", "Accession")


def _is_array(element: Element) -> bool:
    return hasattr(element, "shape")


def _members(group: Element, name: str) -> dict[str, Element]:
    return {key: group[name][key] for key in sorted(group[name])} if name in group else {}


def _matrix(element: Element) -> Any:
    if not _is_array(element):
        return anndata.io.read_elem(element)
    rows, columns = element.shape
    chunk = element.chunks[0] if element.chunks else 1
    height = chunk * max(1, _VALUES_PER_BLOCK // (chunk * max(columns, 1)))
    blocks = [sparsified(element[block]) for block in spans(rows, height)]
    return sparse.vstack(blocks, "csr") if blocks else sparse.csr_matrix(element.shape)


def _layer(element: Element, var: pd.DataFrame, transposed: bool = False) -> Layer:
    return Layer(
        var,
        lambda: _matrix(element).T if transposed else _matrix(element),
        lambda: spaced_rows(element) if _is_array(element) else element["data"][:GLIMPSE],
        math.prod((element if _is_array(element) else element["data"]).shape),
    )


def _is_matrix(element: Element | None) -> bool:
    if element is None:
        return False
    return element.ndim == 2 if _is_array(element) else "data" in element


def _table(group: Element) -> pd.DataFrame:
    """`obs` or `var`, also as R's converters write them."""
    table = anndata.io.read_elem(group)
    if not isinstance(table, pd.DataFrame):
        index = table.pop(str(np.ravel(group.attrs.get("_index", "_index"))[0]))
        table.pop("__categories", None)
        table = pd.DataFrame(table, index)
    # SeuratDisk does not link a factor's codes to its levels.
    for name, levels in _members(group, "__categories").items():
        if name in table and table[name].dtype.kind in "iu":
            codes = table[name].clip(lower=-1)
            table[name] = pd.Categorical.from_codes(codes, anndata.io.read_elem(levels))
    return table


def read_anndata(file: Element) -> Stored:
    """An AnnData file or store of any age."""
    if "obs" not in file or "var" not in file:
        raise InputError("it is not an AnnData object. Save one with write_h5ad or write_zarr.")
    with warnings.catch_warnings(action="ignore"):  # about old formats and repeated names
        if _is_array(file["obs"]):
            return Stored.of(anndata.read_h5ad(file.filename))
        obs, var = _table(file["obs"]), _table(file["var"])
        main = {"X": _layer(file["X"], var)} if _is_matrix(file.get("X")) else {}
        if _is_matrix(file.get("raw/X")):
            raw_var = _table(file["raw/var"])
            main["raw"] = _layer(file["raw/X"], raw_var)
            if var.index.is_unique:  # CELLxGENE's symbols may be in the main table alone
                for column in var.columns.difference(raw_var.columns):
                    raw_var[column] = var[column].reindex(raw_var.index)
        layers = {name: _layer(element, var) for name, element in _members(file, "layers").items()}
        stored = Stored.like_anndata(obs, main, layers)
        for name, element in _members(file, "obsm").items():
            if _is_array(element):
                narrow = element.ndim == 2 and element.shape[1] <= _WIDEST_EMBEDDING
            else:
                narrow = 0 < len(element.attrs.get("column-order", ())) <= _WIDEST_EMBEDDING
            if narrow:
                stored.obsm[name] = anndata.io.read_elem(element)
        for name, element in _members(file, "obsp").items():
            if not _is_array(element) or element.shape[0] <= _LARGEST_DENSE_GRAPH:
                stored.obsp[name] = _matrix(element)
    return stored


def read_mudata(file: Element, part: str | None) -> Stored:
    """The genes' modality of a MuData file, with the metadata that all modalities share."""
    modalities = _members(file, "mod")
    of_genes = [name for name in modalities if matches("rna|gex", name)] or [
        name for name in modalities if not matches(vendors.OTHER_TYPES, name)
    ]
    names = modalities if part in modalities or not of_genes else of_genes
    name = choose_part(names, part, "modalities")
    stored = read_anndata(modalities[name])
    stored.part = name
    if others := [other for other in modalities if other != name]:
        stored.notes.append(f"The modality '{name}' is read, and {listing(others)} left out.")
    with warnings.catch_warnings(action="ignore"):
        shared = _table(file["obs"])
    if shared.index.is_unique:
        shared = shared.rename(columns=lambda column: column.removeprefix(f"{name}:"))
        shared = shared.loc[:, ~shared.columns.duplicated()].reindex(stored.obs.index)
        stored.obs = stored.obs.assign(
            **{column: shared[column].array for column in shared if column not in stored.obs}
        )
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
    layers = {
        name: _layer(element, var, True) for name, element in _members(file, "layers").items()
    }
    stored = Stored.like_anndata(obs, {"X": _layer(file["matrix"], var, True)}, layers)
    stored.obsm = {
        name: values[:] for name, values in file["col_attrs"].items() if values.ndim == 2
    }
    return stored
