"""The rows that a contrast compares: samples, or each sample's cells of one condition."""

from collections.abc import Sequence

import pandas as pd

from localgenes.design.model import DONOR, Design, design_of
from localgenes.errors import InputError, listing
from localgenes.preprocessing.cells import as_donor, as_label, labels_of


def by_sample(sheet: pd.DataFrame, samples: pd.Index) -> pd.DataFrame:
    """The sheet's rows for `samples`, indexed by their names."""
    if "sample" in sheet:
        sheet = sheet.set_index("sample")
    sheet = sheet.set_axis(sheet.index.astype(object).map(as_label))
    if sheet.index.has_duplicates:
        repeated = sheet.index[sheet.index.duplicated()].unique()
        raise InputError(f"the sheet has several rows for {listing(repeated)}. Keep one of each.")
    known = sheet.index.isin(samples)
    # Either alone is a choice of samples; both together are a misspelt name.
    if not known.all() and len(unlisted := samples.difference(sheet.index)):
        raise InputError(
            f"the sheet's samples {listing(sheet.index[~known], 3)} are not the study's, and it lacks "
            f"{listing(unlisted, 3)}. Index it by the names that `pool` was given."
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
    rows = by_sample(sheet, pooled.index)
    named = rows[DONOR].astype(object).map(as_donor) if DONOR in rows else pd.Series("", rows.index)
    rows = rows.assign(**{DONOR: named.where(named != "", pooled[rows.index]).astype(object)})
    if "condition" in cells:
        sizes = (
            cells[cells["sample"].isin(rows.index)]
            .groupby(["sample", "condition"], sort=False)
            .size()
        )
        rows = rows.loc[sizes.index.get_level_values("sample")]
        rows = rows.assign(**{variable: sizes.index.get_level_values("condition")})
        return design_of(rows, variable, levels, adjust, sizes.to_numpy())
    if DONOR in adjust:
        unknown = (named == "") & (pooled[rows.index] == rows.index)
        if variable in rows and levels:
            unknown &= labels_of(rows, variable).isin(levels)
        if unknown.any():
            raise InputError(
                f"'donor' has no value for sample {listing(rows.index[unknown])}. "
                "Fill it in, or take it out of `adjust`."
            )
    sizes = cells["sample"].value_counts()[rows.index]
    return design_of(rows, variable, levels, adjust, sizes.to_numpy())
