"""Tables as the page's script takes them."""

from typing import Any

import pandas as pd

_HEADINGS = {
    "q_value": "q",
    "n_cells": "cells",
    "n_samples": "samples",
    "cells": "in cells",
    "term": "gene set",
    "fold": "times as many as by chance",
    "low": "95% interval, from",
    "high": "to",
    "active_share": "share",
    "colocalization": "co-localization",
    "supports": "shows it",
}


def values_of(column: pd.Series) -> list[Any]:
    """For JSON: four significant digits, and None for what is missing."""
    is_float = pd.api.types.is_float_dtype(column)
    return [
        None if missing else float(f"{value:.4g}") if is_float and value % 1 else value
        for value, missing in zip(column.tolist(), column.isna(), strict=True)
    ]


def table_of(rows: pd.DataFrame, **headings: str) -> dict[str, Any]:
    """`columns` has the headings, and `rows` the values. A column with no value is left out."""
    rows = rows.dropna(axis=1, how="all")
    names = [(_HEADINGS | headings).get(name, name.replace("_", " ")) for name in rows.columns]
    columns = [values_of(column) for _, column in rows.items()]
    return {"columns": names, "rows": list(zip(*columns, strict=True))}
