"""Seurat objects of versions 2 to 5, without R."""

from dataclasses import replace

import numpy as np
import pandas as pd
from rdata.parser import RObject
from scipy import sparse

from localgenes.errors import InputError
from localgenes.io import r_objects as r
from localgenes.io import vendors
from localgenes.io.features import matches
from localgenes.io.spatial import coordinates_in
from localgenes.io.stored import Layer, Stored

_Part = tuple[RObject, pd.Index, pd.Index]  # a matrix, its genes and its cells
_SLOTS = ("raw.data", "counts", "data", "scale.data")


def _united(indexes: list[pd.Index]) -> pd.Index:
    return indexes[0].append(indexes[1:]).unique() if len(indexes) > 1 else indexes[0]


def _layer(parts: list[_Part], described: pd.DataFrame, cells: pd.Index) -> Layer:
    """One matrix over `cells`, from parts that each have their own genes and cells."""
    genes = _united([own for _, own, _ in parts])
    if len(parts) > 1:
        genes = described.index[described.index.isin(genes)]

    def load() -> sparse.csr_matrix:
        blocks = []
        for node, own_genes, _ in parts:
            block = r.transposed(node)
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
                "the layers do not hold each cell once. Keep one layer of counts for each cell, "
                "and save again."
            )
        matrix = blocks[0] if len(blocks) == 1 else sparse.vstack(blocks, "csr")
        return matrix if held.equals(cells) else matrix[held.get_indexer(cells)]

    var = described.reindex(genes) if described.index.is_unique else pd.DataFrame(index=genes)
    layers = [r.as_layer(node, var) for node, _, _ in parts]
    return replace(layers[0], load=load, stored_values=sum(own.stored_values for own in layers))


class _Assay:
    """The matrices of an assay, or of a whole object of Seurat 2, each in its parts."""

    def __init__(self, node: RObject) -> None:
        self.node, own = node, r.slots(node)
        self.left_out: list[str] = []
        self.parts: dict[str, list[_Part]] = {}
        if "layers" in own:
            self._split(own)
            return
        self.var = r.data_frame(own.get("meta.features"))
        for name in filter(own.__contains__, _SLOTS):
            genes, cells = r.dimnames(own[name])
            if len(genes) and len(cells):
                self.parts[name] = [(own[name], genes, cells)]

    def _split(self, own: dict[str, RObject]) -> None:
        """Seurat 5: `counts.a`, `counts.b`, ..., with tables of each one's genes and cells."""
        genes, cells = (
            pd.DataFrame(r.dense(own[name]), *r.dimnames(own[name]))
            for name in ("features", "cells")
        )
        self.var = r.data_frame(own.get("meta.data")).reset_index(drop=True)
        self.var = self.var.reindex(range(len(genes))).set_axis(genes.index)
        layers = r.items(own["layers"])
        self.left_out = [
            name for name in layers if matches(rf"\w+\.({vendors.OTHER_TYPES})(\..*)?", name)
        ]
        for kind in _SLOTS:
            names = [name for name in layers if name.startswith(kind) and name not in self.left_out]
            if names:
                self.parts[kind] = [
                    (layers[name], genes.index[genes[name]], cells.index[cells[name]])
                    for name in ([kind] if kind in names else names)
                ]

    def names(self, axis: int) -> pd.Index:
        """The genes (1) or the cells (2) of its first matrix."""
        first = next(iter(self.parts.values()))
        return _united([part[axis] for part in first])

    def is_derived(self, name: str) -> bool:
        """Whether it was computed from another assay."""
        origin = r.strings(r.slot(self.node, "assay.orig"))
        return (
            "SCTAssay" in r.classes(self.node)
            or origin not in ([], [name])
            or matches(vendors.CORRECTED, name)
        )

    def layers(self, prefix: str, cells: pd.Index) -> dict[str, Layer]:
        """Its matrices, over `cells`."""
        return {prefix + key: _layer(parts, self.var, cells) for key, parts in self.parts.items()}


def _measured(assays: dict[str, _Assay], active: list[str]) -> str:
    """The assay of measured gene counts. The active one is often corrected or integrated."""

    def demerits(name: str) -> tuple:
        assay = assays[name]
        return (
            matches(vendors.OTHER_TYPES, name) or "ChromatinAssay" in r.classes(assay.node),
            assay.is_derived(name),
            name not in vendors.MEASURED_ASSAYS,
            "counts" not in assay.parts,
            -len(assay.names(1)),
            name not in active,
        )

    return min(assays, key=demerits)


def _positions(image: RObject) -> pd.DataFrame | None:
    """Where an image of Visium or Slide-seq, or a field of view, has its cells."""
    for boundary in r.items(r.slot(image, "boundaries")).values():
        if points := r.slot(boundary, "coords"):
            return pd.DataFrame(r.dense(points)[:, :2], r.strings(r.slot(boundary, "cells")))
    table = r.data_frame(r.slot(image, "coordinates"))
    found = coordinates_in(table, plain_too=True)
    return None if found is None else pd.DataFrame(found, table.index)


def _matrices(node: RObject, layer: str | None) -> Stored:
    own = r.slots(node)
    obs = r.data_frame(own["meta.data"])
    if "assays" not in own:
        obs = obs.reindex(r.strings(own["cell.names"]))
        return Stored(obs, _Assay(node).layers("", obs.index))
    assays = {name: _Assay(assay) for name, assay in r.items(own["assays"]).items()}
    assays = {name: assay for name, assay in assays.items() if assay.parts}
    if not assays:
        return Stored(obs, {})
    main = (layer or "").rpartition("/")[0]
    if main not in assays:
        main = _measured(assays, r.strings(own["active.assay"]))
    held = obs.index.isin(assays[main].names(2))
    stored = Stored(obs[held].copy(), {})
    if not held.all():
        stored.notes.append(
            f"{np.sum(~held):,} cells are not in the assay '{main}', and are left out."
        )
    stored.notes += [f"The layer '{name}' is left out." for name in assays[main].left_out]
    if assays[main].is_derived(main) and not matches(vendors.CORRECTED, main):
        stored.notes.append(
            f"The assay '{main}' was computed from another. Measured counts are better."
        )
    for name, assay in assays.items():
        target = stored.layers if name == main else stored.by_name_only
        target |= assay.layers(f"{name}/", stored.obs.index)
    return stored


def read_seurat(node: RObject, layer: str | None) -> Stored:
    """A Seurat object's matrices, metadata, reductions, graphs and positions."""
    own, stored = r.slots(node), _matrices(node, layer)
    cells = stored.obs.index
    identity = own.get("active.ident") or own.get("ident")
    if identity and "factor" in r.classes(identity) and "ident" not in stored.obs:
        names = r.strings(r.slot(identity, "names"))
        stored.obs["ident"] = pd.Series(r.column(identity), names or cells)
    for name, reduction in r.items(own.get("reductions") or own.get("dr")).items():
        points = r.slots(reduction)["cell.embeddings"]
        if len(rows := r.dimnames(points)[0]):
            stored.obsm[f"X_{name}"] = pd.DataFrame(r.dense(points), rows).reindex(cells).to_numpy()
    for name, graph in r.items(own.get("graphs")).items():
        if r.dimnames(graph)[0].equals(cells):
            stored.obsp[name] = r.transposed(graph).T.tocsr()
    images = map(_positions, r.items(own.get("images")).values())
    if placed := [image for image in images if image is not None]:
        points = pd.concat(placed)
        stored.obsm["spatial"] = points[~points.index.duplicated()].reindex(cells).to_numpy(float)
    return stored
