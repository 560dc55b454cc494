"""The rows that a contrast compares: samples, or each sample's cells of one condition."""

from collections.abc import Sequence

import pandas as pd

from localgenes.design.model import DONOR, Design, design_of
from localgenes.errors import InputError, listing
from localgenes.preprocessing.cells import as_label, labels_of


def by_sample(sheet: pd.DataFrame, donors: pd.Series) -> pd.DataFrame:
    """The sheet's rows for the samples of `donors`, which stands in where the sheet has no donor."""
    if "sample" in sheet:
        sheet = sheet.set_index("sample")
    sheet = sheet.set_axis(sheet.index.astype(object).map(as_label))
    if sheet.index.has_duplicates:
        repeated = sheet.index[sheet.index.duplicated()].unique()
        raise InputError(f"the sheet has several rows for {listing(repeated)}. Keep one of each.")
    if not (known := sheet.index.isin(donors.index)).any():
        raise InputError(
            f"the sheet's samples ({listing(sheet.index, 3)}) are not the study's "
            f"({listing(donors.index, 3)}). Index it by the names that `pool` was given."
        )
    return sheet[known]


def contrast_design(
    sheet: pd.DataFrame,
    cells: pd.DataFrame,
    variable: str,
    levels: Sequence[str],
    adjust: Sequence[str],
) -> Design:
    """The model of a contrast, for `cells` that each have a `sample` and a `donor`.

    If they also have a `condition`, that is the variable, and a sample has a row for each of its own.
    """
    pooled = cells.groupby("sample", sort=False)[DONOR].first()
    rows = by_sample(sheet, pooled)
    donors = labels_of(rows, DONOR) if DONOR in rows else pd.Series(None, rows.index, object)
    donors = donors.where(donors != "")
    if DONOR in adjust and "condition" not in cells:
        unknown = donors.isna() & (pooled[rows.index] == rows.index)
        if variable in rows and levels:
            unknown &= labels_of(rows, variable).isin(levels)
        if unknown.any():
            raise InputError(
                f"'donor' has no value for sample {listing(rows.index[unknown])}. "
                "Fill it in, or take it out of `adjust`."
            )
    rows = rows.assign(**{DONOR: donors.where(donors.notna(), pooled[rows.index])})
    if "condition" in cells:
        parts = cells[["sample", "condition"]].dropna().drop_duplicates()
        parts = parts[parts["sample"].isin(rows.index)]
        rows = rows.loc[parts["sample"]].assign(**{variable: parts["condition"].to_numpy()})
    return design_of(rows, variable, levels, adjust)
