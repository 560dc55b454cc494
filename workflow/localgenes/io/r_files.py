"""Files of R: which object to read, and Bioconductor's objects and bare matrices."""

from pathlib import Path

import pandas as pd
from rdata.parser import RObject

from localgenes.errors import InputError, listing
from localgenes.io import r_objects as r
from localgenes.io import vendors
from localgenes.io.choose import choose_part
from localgenes.io.features import matches
from localgenes.io.r_format import parse_r_file
from localgenes.io.seurat import read_seurat
from localgenes.io.stored import Stored
from localgenes.settings import ReadSettings


def _is_seurat(node: RObject) -> bool:
    return bool({"seurat", "Seurat"} & set(r.classes(node)))


def _is_experiment(node: RObject) -> bool:
    """SummarizedExperiment, or one of the many classes that extend it."""
    return {"assays", "colData"} <= r.slots(node).keys()


def _assays(node: RObject) -> dict[str, RObject]:
    holder = r.slots(node)["assays"]
    # Until 2019, the list was kept in an environment.
    if environment := r.slot(holder, ".xData"):
        chains = [environment.value.frame, *(environment.value.hash_table.value or ())]
        return r.items({name: own for chain in chains for name, own in r.pairs(chain)}["data"])
    return r.items(r.slot(holder, "data"))


def _read_experiment(node: RObject) -> Stored:
    assays, ranges = _assays(node), r.slot(node, "rowRanges")
    genes = (
        r.strings(r.slot(ranges, "partitioning", "NAMES"))
        or r.strings(r.slot(ranges, "ranges", "NAMES"))
        or r.strings(r.slot(node, "NAMES"))
    )
    obs, var = (
        r.data_frame(r.slot(node, "colData")),
        r.data_frame(r.slot(ranges or node, "elementMetadata")),
    )
    if not (genes or var.shape[1]):
        raise InputError("its genes have no names. Set rownames(x) in R, and save again.")
    var = var.reindex(range(len(genes))).set_axis(genes) if genes else var
    if not len(obs):
        obs = pd.DataFrame(index=range(r.slots(r.slots(node)["colData"])["nrows"].value[0]))
    held = {name: own for name, own in assays.items() if r.is_matrix(own)}
    for name in assays.keys() - held.keys():
        if name == "counts" or not held:
            r.require_in_memory(assays[name])
    layers = {name: r.as_layer(own, var) for name, own in held.items()}
    usual = [name for name in ("X", "tpm", "cpm", "normcounts", "logcounts") if name in layers]
    main = {name: layers.pop(name) for name in usual or list(layers)[:1]}
    stored = Stored.like_anndata(obs, main, layers)
    internal = r.items(r.slot(node, "int_colData"))
    reductions = r.items(internal.get("reducedDims") or r.slot(node, "reducedDims"))
    points = {f"X_{name.lower().removeprefix('x_')}": own for name, own in reductions.items()}
    if "spatialCoords" in internal:
        points["spatial"] = internal["spatialCoords"]
    stored.obsm = {name: r.dense(own) for name, own in points.items() if "dim" in r.slots(own)}
    return stored


def _read_matrix(node: RObject) -> Stored:
    genes, cells = r.dimnames(node)
    if not (len(genes) and len(cells)):
        raise InputError(
            "the matrix has no names for its rows or its columns. Set dimnames(x) in R, and save again."
        )
    return Stored(pd.DataFrame(index=cells), {"X": r.as_layer(node, pd.DataFrame(index=genes))})


def read_r_file(path: Path, options: ReadSettings) -> Stored:
    """A Seurat object, a SingleCellExperiment or a matrix, in an .rds file or a workspace."""
    top = parse_r_file(path)
    is_list = "data.frame" not in r.classes(top) and "listData" not in r.slots(top)
    held = dict(r.pairs(top)) or (is_list and r.items(top)) or {path.stem: top}
    objects = [name for name, node in held.items() if _is_seurat(node) or _is_experiment(node)]
    matrices = [name for name, node in held.items() if r.is_matrix(node)]
    if not (objects or matrices):
        found = r.classes(top) or [name for node in held.values() for name in r.classes(node)]
        raise InputError(
            "the file holds no Seurat object, SingleCellExperiment or matrix of numbers (its classes: "
            f"{listing(dict.fromkeys(found))}). Save the counts with saveRDS, as a dgCMatrix."
        )
    of_genes = [name for name in matrices if not matches(vendors.OTHER_TYPES, name)] or matrices
    name = choose_part(
        matrices if options.part in matrices else objects or of_genes, options.part, "objects"
    )
    node = held[name]
    if _is_seurat(node):
        stored = read_seurat(node, options.layer)
    else:
        stored = _read_experiment(node) if name in objects else _read_matrix(node)
    stored.part = name
    if others := [other for other in objects + matrices if other != name]:
        stored.notes.append(f"The object '{name}' is read, and {listing(others, 4)} left out.")
    return stored
