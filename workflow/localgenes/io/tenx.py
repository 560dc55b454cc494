"""The HDF5 matrices of Cell Ranger, Space Ranger and Xenium."""

import warnings
from pathlib import Path

import h5py

from localgenes.errors import InputError
from localgenes.io.choose import choose_part
from localgenes.io.stored import Stored


def read_tenx(file: h5py.File, genome: str | None) -> Stored:
    """A .h5 file of Cell Ranger 2, with a group per genome, or of a later version."""
    import scanpy

    groups = [
        name for name, item in file.items() if isinstance(item, h5py.Group) and "barcodes" in item
    ]
    if not groups:
        raise InputError(
            f"{Path(file.filename).name} is not a 10x matrix. Give filtered_feature_bc_matrix.h5."
        )
    group = choose_part(groups, genome, "genomes")
    with warnings.catch_warnings(action="ignore"):  # about repeated names, which `read` settles
        adata = scanpy.read_10x_h5(
            file.filename, genome=group if len(groups) > 1 else None, gex_only=False
        )
    stored = Stored.of(adata)
    stored.part = group
    return stored
