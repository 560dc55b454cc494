"""Cell Ranger's and Space Ranger's output."""

import warnings
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import scipy.io
from threadpoolctl import threadpool_limits

from localgenes.errors import InputError, listing, suggestion
from localgenes.io.stored import Layer, Stored
from localgenes.numerics.matrices import as_sparse


def _names(path: Path, expected: int) -> pd.DataFrame:
    separator = "," if ".csv" in path.suffixes else "\t"
    table = pd.read_csv(path, sep=separator, header=None, dtype=str, keep_default_na=False)
    # Some authors add a header.
    return table.iloc[1:] if len(table) == expected + 1 else table


def read_matrix_market(path: Path, genes: Path, cells: Path) -> Stored:
    """A genes-by-cells .mtx file with its lists of genes and barcodes."""
    scipy.io.mminfo(path)  # loads the reader, which would otherwise take every core
    with threadpool_limits(1):
        matrix = scipy.io.mmread(path, spmatrix=True).T
    barcodes, features = (
        _names(cells, matrix.shape[0]),
        _names(genes, matrix.shape[1]),
    )
    shape = len(barcodes), len(features)
    if matrix.shape != shape and matrix.shape != shape[::-1]:
        raise InputError(
            f"the matrix is {matrix.shape[1]:,} by {matrix.shape[0]:,}, but there are {shape[1]:,} genes "
            f"and {shape[0]:,} barcodes. Use the three files of one run."
        )
    var = pd.DataFrame(index=features.iloc[:, min(1, features.shape[1] - 1)])
    if features.shape[1] > 1:
        var["gene_ids"] = features[0].to_numpy()
    if features.shape[1] > 2:
        var["feature_types"] = features[2].to_numpy()
    matrix = matrix if matrix.shape == shape else matrix.T
    return Stored(pd.DataFrame(index=barcodes[0]), {"X": Layer.of(as_sparse(matrix), var)})


def read_hdf5(path: Path, genome: str | None) -> Stored:
    """A .h5 file of Cell Ranger 2, with a group per genome, or of a later version."""
    import scanpy

    with h5py.File(path) as file:
        groups = [
            name
            for name, item in file.items()
            if isinstance(item, h5py.Group) and "barcodes" in item
        ]
    if not groups:
        raise InputError("this HDF5 file is not a 10x matrix. Give filtered_feature_bc_matrix.h5.")
    if len(groups) > 1 and genome not in groups:
        remedy = suggestion(genome, groups) if genome else "Name one in `part`."
        raise InputError(f"the file holds the genomes {listing(groups)}. {remedy}")
    with warnings.catch_warnings(action="ignore"):  # about repeated names, which `read` settles
        adata = scanpy.read_10x_h5(path, genome=genome if len(groups) > 1 else None, gex_only=False)
    return Stored.of(adata)


def spot_positions(path: Path, barcodes: pd.Index) -> np.ndarray:
    """Each Visium spot's x and y in pixels. Space Ranger 1 writes no header; later ones do."""
    table = pd.read_csv(path, header=None, index_col=0, dtype=str)
    if len(unplaced := barcodes.difference(table.index)):
        raise InputError(
            f"{path.name} has no position for {len(unplaced):,} spots. Use the files of one run."
        )
    return table.loc[barcodes, [5, 4]].to_numpy(float)
