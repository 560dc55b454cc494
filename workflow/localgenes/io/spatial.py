"""Where cells and spots lie, and which spots are on the tissue."""

from pathlib import Path

import numpy as np
import pandas as pd

from localgenes.errors import InputError
from localgenes.io import vendors
from localgenes.io.features import matches

_VISIUM_COLUMNS = {1: "in_tissue", 4: "pxl_row_in_fullres", 5: "pxl_col_in_fullres"}


def spot_table(path: Path, barcodes: pd.Index) -> pd.DataFrame:
    """Visium's table of spots. Space Ranger 1 writes no header; later ones do."""
    table = pd.read_csv(path, header=None, index_col=0, dtype=str)
    if len(unplaced := barcodes.difference(table.index)):
        raise InputError(
            f"{path.name} has no position for {len(unplaced):,} spots. Use the files of one run."
        )
    return table.loc[barcodes, list(_VISIUM_COLUMNS)].rename(columns=_VISIUM_COLUMNS).astype(float)


def coordinates_in(obs: pd.DataFrame, *, plain_too: bool = False) -> np.ndarray | None:
    """Each cell's x and y, if its metadata or its name gives them.

    Columns called just x and y often hold a UMAP, so they count only with `plain_too`.
    """
    for pair in vendors.COORDINATES + (("x", "y"),) * plain_too:
        if all(name in obs and obs[name].dtype.kind in "fiu" for name in pair):
            return obs[list(pair)].to_numpy(float, na_value=np.nan)
    if len(obs) and matches(vendors.VISIUM_HD_BIN, obs.index[0]):
        size, row, column = obs.index.str.extract(vendors.VISIUM_HD_BIN).to_numpy(float).T
        return np.column_stack([column * size, row * size])
    return None


def off_tissue(obs: pd.DataFrame) -> np.ndarray:
    """Which spots the file marks as lying outside the tissue."""
    if "in_tissue" not in obs:
        return np.zeros(len(obs), bool)
    return obs["in_tissue"].astype(str).str.lower().isin(["0", "0.0", "false"]).to_numpy(bool)
