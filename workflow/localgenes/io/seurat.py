"""Seurat objects of versions 2 to 5, without R.

rdata parses the file. Its converter fails on the functions that Seurat stores, so only
the slots that are needed are converted.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rdata
from rdata.parser import RObject, RObjectType
from scipy import sparse

from localgenes.errors import InputError, listing, suggestion
from localgenes.io.stored import Layer, Stored
from localgenes.numerics.matrices import as_sparse, sparsified

_EXPRESSION_ASSAYS = ("RNA", "Spatial", "originalexp")


def _resolved(node: RObject) -> RObject:
    return node.referenced_object or node


def _pairs(node: RObject | None) -> Iterator[tuple[str, RObject]]:
    """The tags and values of a pairlist, as attributes and workspaces are stored."""
    while node is not None and node.info.type is RObjectType.LIST and node.tag is not None:
        yield _resolved(node.tag).value.value.decode(), _resolved(node.value[0])
        node = node.value[1]


def _slots(node: RObject) -> dict[str, RObject]:
    return dict(_pairs(node.attributes))


def _strings(node: RObject | None) -> list[Any]:
    if node is None or node.info.type is not RObjectType.STR:
        return []
    return [rdata.conversion.convert_char(item, default_encoding="utf-8") for item in node.value]


def _classes(node: RObject) -> list[str]:
    return _strings(_slots(node).get("class"))


def _items(node: RObject | None) -> dict[str, RObject]:
    """A list's items by name, or by number from 1."""
    if node is None or node.info.type is not RObjectType.VEC:
        return {}
    names = _strings(_slots(node).get("names")) or [str(k + 1) for k in range(len(node.value))]
    return dict(zip(names, map(_resolved, node.value), strict=True))


def _column(node: RObject) -> Any:
    if "factor" in _classes(node):
        levels = np.array([None, *_strings(_slots(node)["levels"])], object)
        return pd.Categorical(
            levels[np.ma.filled(node.value, 0)], pd.Index(levels).dropna().unique()
        )
    if node.info.type is RObjectType.STR:
        return _strings(node)
    if node.info.type is RObjectType.LGL and np.ma.is_masked(node.value):
        return pd.arrays.BooleanArray(node.value.data, node.value.mask)
    return (
        np.ma.filled(node.value.astype(float), np.nan)
        if np.ma.is_masked(node.value)
        else np.asarray(node.value)
    )


def _data_frame(node: RObject) -> pd.DataFrame:
    plain = (RObjectType.STR, RObjectType.INT, RObjectType.REAL, RObjectType.LGL)
    columns = {
        name: _column(item)
        for name, item in _items(node).items()
        if item.info.type in plain and "dim" not in _slots(item)
    }
    return pd.DataFrame(columns, _strings(_slots(node).get("row.names")) or None)


def _dimnames(node: RObject) -> list[pd.Index]:
    slots = _slots(node)
    if "data.frame" in _classes(node):
        return [pd.Index(_strings(slots[name])) for name in ("row.names", "names")]
    names = slots.get("Dimnames") or slots.get("dimnames")
    return [pd.Index(_strings(item)) for item in (names.value if names else (None, None))]


def _dense(node: RObject) -> np.ndarray:
    return np.reshape(_column(node), _slots(node)["dim"].value, order="F")


def _transposed(node: RObject) -> sparse.csr_matrix:
    """A matrix of R's, in any of its classes, with its columns as rows."""
    slots = _slots(node)
    if "dim" in slots:
        return sparsified(_dense(node).T)
    if "data.frame" in _classes(node):
        return sparse.vstack([sparsified(_column(item)[None]) for item in node.value], "csr")
    if not {"i", "x", "Dim"} <= slots.keys():
        raise InputError(
            f"the matrix is a {listing(_classes(node))}, whose values are not in this file. "
            'Convert it in R with as(x, "dgCMatrix"), and save again.'
        )
    values, rows, shape = slots["x"].value, slots["i"].value, tuple(slots["Dim"].value[::-1])
    parts = (values, rows, slots["p"].value) if "p" in slots else (values, (slots["j"].value, rows))
    return as_sparse(sparse.csr_matrix(parts, shape))


def _layer(
    parts: list[tuple[RObject, pd.Index, pd.Index]], genes: pd.Index, cells: pd.Index
) -> Layer:
    """One matrix over `cells` and `genes`, from parts that each have their own."""

    def load() -> sparse.csr_matrix:
        blocks = []
        for node, own_genes, _ in parts:
            block = _transposed(node)
            columns = (
                block.indices
                if own_genes.equals(genes)
                else genes.get_indexer(own_genes)[block.indices]
            )
            blocks.append(
                sparse.csr_matrix((block.data, columns, block.indptr), (block.shape[0], len(genes)))
            )
        held = parts[0][2].append([own_cells for _, _, own_cells in parts[1:]])
        if not held.is_unique or len(cells.difference(held)):
            raise InputError(
                "the layers do not hold each cell once. Call JoinLayers, and save again."
            )
        matrix = blocks[0] if len(blocks) == 1 else sparse.vstack(blocks, "csr")
        return matrix if held.equals(cells) else matrix[held.get_indexer(cells)]

    def glimpse() -> np.ndarray:
        node = parts[0][0]
        values: Any = _slots(node).get("x", node).value
        return (
            np.asarray(values[:: 1 + len(values) // 10**6])
            if isinstance(values, np.ndarray)
            else _transposed(node).data
        )

    return Layer(pd.DataFrame(index=genes), load, glimpse)


def _whole_layers(
    slots: dict[str, RObject], names: tuple[str, ...], cells: pd.Index
) -> dict[str, Layer]:
    """Seurat 2 to 4: each slot is one matrix with its own names, or is empty."""
    held = {name: slots[name] for name in names if name in slots}
    named = {name: (node, _dimnames(node)) for name, node in held.items()}
    return {
        name: _layer([(node, genes, own_cells)], genes, cells)
        for name, (node, (genes, own_cells)) in named.items()
        if len(genes) and len(own_cells)
    }


def _split_layers(slots: dict[str, RObject], cells: pd.Index) -> dict[str, Layer]:
    """Seurat 5: `counts.a`, `counts.b`, ..., with tables of each one's genes and cells."""
    genes, members = (
        pd.DataFrame(_dense(slots[name]), *_dimnames(slots[name])) for name in ("features", "cells")
    )
    layers = {}
    for kind in ("counts", "data", "scale.data"):
        parts = {
            name: node for name, node in _items(slots["layers"]).items() if name.startswith(kind)
        }
        if parts := ({kind: parts[kind]} if kind in parts else parts):
            layers[kind] = _layer(
                [
                    (node, genes.index[genes[name]], members.index[members[name]])
                    for name, node in parts.items()
                ],
                genes.index[genes[list(parts)].any(axis=1)],
                cells,
            )
    return layers


def _seurat_object(path: Path, part: str | None) -> RObject:
    with warnings.catch_warnings(action="ignore"):  # about the file's extension
        top = rdata.parser.parse_file(path).object
    held = dict(_pairs(top)) or _items(top) or {path.stem: top}
    objects = {
        name: node for name, node in held.items() if {"seurat", "Seurat"} & set(_classes(node))
    }
    if not objects:
        found = _classes(top) or [name for node in held.values() for name in _classes(node)]
        raise InputError(
            f"the file holds no Seurat object (its classes: {listing(dict.fromkeys(found))}). "
            "Convert it with as.Seurat or CreateSeuratObject, or export h5ad."
        )
    if len(objects) > 1 and part not in objects:
        remedy = suggestion(part, objects) if part else "Name one in `part`."
        raise InputError(f"the file holds the Seurat objects {listing(objects)}. {remedy}")
    return objects.get(part or "") or next(iter(objects.values()))


def read_seurat(path: Path, part: str | None) -> Stored:
    """A Seurat object in an .rds file or an R workspace."""
    slots = _slots(_seurat_object(path, part))
    obs = _data_frame(slots["meta.data"])
    if "assays" not in slots:
        obs = obs.reindex(_strings(slots["cell.names"]))
        stored = Stored(obs, _whole_layers(slots, ("raw.data", "data", "scale.data"), obs.index))
    else:
        stored, assays = Stored(obs, {}), _items(slots["assays"])
        # The active assay is often corrected or integrated; the measured one is what is analysed.
        main = next(
            name
            for name in (*_EXPRESSION_ASSAYS, *_strings(slots["active.assay"]))
            if name in assays
        )
        for name, assay in assays.items():
            own = _slots(assay)
            whole = ("counts", "data", "scale.data")
            layers = (
                _split_layers(own, obs.index)
                if "layers" in own
                else _whole_layers(own, whole, obs.index)
            )
            target = stored.layers if name == main else stored.by_name_only
            target |= {f"{name}/{key}": layer for key, layer in layers.items()}
    if (identity := slots.get("active.ident") or slots.get("ident")) and "factor" in _classes(
        identity
    ):
        labels = pd.Series(_column(identity), _strings(_slots(identity).get("names")) or obs.index)
        obs["ident"] = obs.get("ident", labels)
    for name, reduction in _items(slots.get("reductions") or slots.get("dr")).items():
        points = _slots(reduction)["cell.embeddings"]
        if len(names := _dimnames(points)[0]):
            stored.obsm[f"X_{name}"] = (
                pd.DataFrame(_dense(points), names).reindex(obs.index).to_numpy()
            )
    for name, graph in _items(slots.get("graphs")).items():
        if _dimnames(graph)[0].equals(obs.index):
            stored.obsp[name] = _transposed(graph).T.tocsr()
    return stored
