"""R's vectors, tables and matrices, out of a parsed file.

rdata's own converter fails on the functions that Seurat stores, so only what is needed is converted.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import rdata
from rdata.parser import RObject, RObjectType
from scipy import sparse

from localgenes.errors import InputError, listing
from localgenes.io.stored import Layer
from localgenes.numerics.matrices import as_sparse, sparsified

_NUMBERS = (RObjectType.INT, RObjectType.REAL)


def _resolved(node: RObject) -> RObject:
    return node.referenced_object or node


def pairs(node: RObject | None) -> Iterator[tuple[str, RObject]]:
    """The tags and values of a pairlist, as attributes and workspaces are stored."""
    while node is not None and node.info.type is RObjectType.LIST and node.tag is not None:
        yield _resolved(node.tag).value.value.decode(), _resolved(node.value[0])
        node = node.value[1]


def slots(node: RObject | None) -> dict[str, RObject]:
    """An object's slots, or its attributes."""
    return dict(pairs(node.attributes)) if node else {}


def slot(node: RObject | None, *path: str) -> RObject | None:
    """A slot of a slot, and so on, if there is one."""
    for name in path:
        node = slots(node).get(name)
    return node


def strings(node: RObject | None) -> list[Any]:
    """A character vector; empty if `node` is something else."""
    if node is None or node.info.type is not RObjectType.STR:
        return []
    return [rdata.conversion.convert_char(item, default_encoding="utf-8") for item in node.value]


def classes(node: RObject) -> list[str]:
    """An object's classes, as it names them."""
    return strings(slot(node, "class"))


def items(node: RObject | None) -> dict[str, RObject]:
    """A list's items by name, or by number from 1. Bioconductor's lists wrap a plain one."""
    node = slot(node, "listData") or node
    if node is None or node.info.type is not RObjectType.VEC:
        return {}
    names = strings(slot(node, "names")) or [""] * len(node.value)
    return {
        name or str(number): _resolved(item)
        for number, (name, item) in enumerate(zip(names, node.value, strict=True), start=1)
    }


def column(node: RObject) -> Any:
    """A vector or a factor."""
    if "factor" in classes(node):
        levels = np.array([None, *strings(slot(node, "levels"))], object)
        return pd.Categorical(
            levels[np.ma.filled(node.value, 0)], pd.Index(levels).dropna().unique()
        )
    if node.info.type is RObjectType.STR:
        return strings(node)
    if node.info.type is RObjectType.LGL and np.ma.is_masked(node.value):
        return pd.arrays.BooleanArray(node.value.data, node.value.mask)
    return (
        np.ma.filled(node.value.astype(float), np.nan)
        if np.ma.is_masked(node.value)
        else np.asarray(node.value)
    )


def data_frame(node: RObject | None) -> pd.DataFrame:
    """The plain columns of a data.frame, or of Bioconductor's DataFrame."""
    plain = (RObjectType.STR, RObjectType.LGL, *_NUMBERS)
    columns = {
        name: column(item)
        for name, item in items(node).items()
        if item.info.type in plain and "dim" not in slots(item)
    }
    return pd.DataFrame(columns, strings(slot(node, "row.names") or slot(node, "rownames")) or None)


def dimnames(node: RObject) -> list[pd.Index]:
    """The names of a matrix's rows and of its columns; each may be empty."""
    own = slots(node)
    if "data.frame" in classes(node):
        return [pd.Index(strings(own[name])) for name in ("row.names", "names")]
    names = own.get("Dimnames") or own.get("dimnames")
    return [pd.Index(strings(item)) for item in (names and names.value) or (None, None)]


def dense(node: RObject) -> np.ndarray:
    """A plain matrix."""
    return np.reshape(column(node), slots(node)["dim"].value, order="F")


def is_matrix(node: RObject) -> bool:
    """Whether `node` is a matrix or a data.frame of numbers, in memory."""
    if "data.frame" in classes(node):
        return all(item.info.type in _NUMBERS and not classes(item) for item in node.value)
    own = slots(node)
    return {"x", "Dim"} <= own.keys() or ("dim" in own and node.info.type in _NUMBERS)


def require_in_memory(node: RObject) -> None:
    """Refuse a matrix that only points to its values, as those of BPCells and HDF5Array do."""
    if not is_matrix(node):
        package = strings(slot(node, "class", "package"))
        raise InputError(
            f"the matrix is of class {listing([*classes(node), *package])}, whose values are not in "
            'this file. Convert it in R with as(x, "dgCMatrix"), and save again.'
        )


def transposed(node: RObject) -> sparse.csr_matrix:
    """A matrix of R's, in any of its classes, with its columns as rows."""
    require_in_memory(node)
    own = slots(node)
    if "dim" in own:
        return sparsified(dense(node).T)
    if "data.frame" in classes(node):
        return sparse.vstack([sparsified(column(item)[None]) for item in node.value], "csr")
    values, shape = own["x"].value, tuple(own["Dim"].value[::-1])
    if {"i", "p"} <= own.keys():
        return as_sparse(sparse.csr_matrix((values, own["i"].value, own["p"].value), shape))
    if {"j", "p"} <= own.keys():
        return as_sparse(sparse.csc_matrix((values, own["j"].value, own["p"].value), shape))
    if "i" in own:
        return as_sparse(sparse.coo_matrix((values, (own["j"].value, own["i"].value)), shape))
    return sparsified(values.reshape(shape))


def as_layer(node: RObject, var: pd.DataFrame) -> Layer:
    """A genes-by-cells matrix."""
    values: Any = (slot(node, "x") or node).value
    is_plain = isinstance(values, np.ndarray)

    def glimpse() -> np.ndarray:
        return (
            np.asarray(values[:: 1 + len(values) // 10**6]) if is_plain else transposed(node).data
        )

    return Layer(var, lambda: transposed(node), glimpse, len(values) if is_plain else 0)
