"""The sheet's own columns, as labels or as numbers."""

import re

import numpy as np
import pandas as pd

from localgenes.errors import InputError, listing, spelled_alike, suggestion
from localgenes.io.text import is_missing
from localgenes.preprocessing.cells import labels_of

_NAME_OF_A_BATCH = re.compile(
    r"batch|(^|[_. ])(lane|plate|chip|flowcell|run|date|pool|site|id)($|[_. ])", re.I
)


def labels_in(sheet: pd.DataFrame, column: str) -> pd.Series:
    """A column as text. Refuses a name that is not there."""
    if column not in sheet:
        known = map(str, sheet.columns)
        raise InputError(f"the sheet has no column '{column}'. {suggestion(column, known)}")
    return labels_of(sheet, column)


def _complete(sheet: pd.DataFrame, column: str) -> pd.Series:
    text = labels_in(sheet, column).fillna("").astype(str)
    if (missing := text.map(is_missing).astype(bool)).any():
        raise InputError(
            f"'{column}' has no value for sample {listing(sheet.index[missing].unique())}. "
            "Fill it in, or leave the sample or the column out."
        )
    return text


def _numbers(text: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(text, errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers))


def _refuse_text(column: str, text: pd.Series, remedy: str) -> InputError:
    odd = text[_numbers(text).isna()]
    return InputError(
        f"'{column}' is '{odd.iloc[0]}' for sample '{odd.index[0]}', which is not a number. "
        f"Write plain numbers, such as 45 or 2.5, {remedy}."
    )


def trait_in(sheet: pd.DataFrame, column: str) -> pd.Series:
    """A column that must hold a number for every sample, and not always the same one."""
    text = _complete(sheet, column)
    if (numbers := _numbers(text)).isna().any():
        raise _refuse_text(column, text, "or compare its labels as conditions")
    if numbers.nunique() < 2:
        raise InputError(f"'{column}' is {text.iloc[0]} for every sample. Choose one that varies.")
    return numbers


def covariate_in(sheet: pd.DataFrame, column: str, donors: pd.Series) -> pd.Series:
    """A column to adjust for: numbers if it is a quantity, and otherwise text.

    Batches are often numbered, and a slope on their numbers would not remove them. So whole numbers
    are labels if the column is named like a batch, if they count up from 0 or 1, or if each is shared.
    """
    text = _complete(sheet, column)
    numbers = _numbers(text)
    if numbers.isna().any():
        decimal_commas = text.str.fullmatch(r"-?\d+(,\d+)?").all()
        if decimal_commas or numbers.notna().mean() > 0.5:
            raise _refuse_text(column, text, "or give every sample a label")
        for alike in spelled_alike(text):
            raise InputError(f"the sheet spells a {column} as {listing(alike)}. Spell it one way.")
        return text
    values = np.unique(numbers)
    shared = donors.groupby(numbers.to_numpy()).nunique() > 1
    counts_up = values[0] in (0, 1) and (np.diff(values) == 1).all() and shared.any()
    is_batch = counts_up or shared.all() or _NAME_OF_A_BATCH.search(column)
    return text if is_batch and (values % 1 == 0).all() else numbers
