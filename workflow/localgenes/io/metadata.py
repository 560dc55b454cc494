"""Tables of cell metadata, and how their rows find their cells."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd

from localgenes.errors import InputError, listing
from localgenes.io import vendors
from localgenes.io.text import read_text, rows_of

_DELIMITERS = "\t;, "
_NEARLY_ALL = 0.9


def typed(column: pd.Series) -> pd.Series:
    """Numbers where every value is one; labels such as 001 stay text."""
    known = column[~column.isin(["", "NA"])]
    try:
        numbers = pd.to_numeric(known)
    except ValueError:
        return column.mask(column == "")
    # Long identifiers would lose digits as floats.
    if known.empty or known.str.match(r"0\d|\d{16}").any():
        return column.mask(column == "")
    return numbers.reindex(column.index)


def names_in_fields(table: pd.DataFrame) -> pd.Series | None:
    """Names for cells that are numbered within each field of view."""
    if vendors.FIELD not in table or vendors.CELL_IN_FIELD not in table:
        return None
    return table[vendors.FIELD].astype(str) + "_" + table[vendors.CELL_IN_FIELD].astype(str)


def _table(path: Path) -> pd.DataFrame:
    """All rows below the header, which may stand below a title. A nameless column is called ''."""
    text = read_text(path)
    for delimiter in _DELIMITERS:
        rows = (row for _, row in rows_of(text, delimiter))
        head = list(itertools.islice(rows, 8))
        if len(head) > 1 and len(head[-1]) > 1:
            at = next(
                k for k, row in enumerate(head) if 2 * sum(map(bool, row)) >= len(head[-1]) - 1
            )
            if len(head[at]) > 1 or len(head[-1]) == 2:
                break
    else:
        raise InputError(
            "this is not a table with a header and rows, separated by tabs, commas, semicolons or "
            "spaces. Check that the export finished."
        )
    table = pd.DataFrame([*head[at + 1 :], *rows], dtype=object).fillna("")
    # R leaves out the header's corner cell.
    header = [""] * (len(head[-1]) == len(head[at]) + 1) + head[at]
    if (table.iloc[:, len(header) :] != "").any(axis=None):
        raise InputError(
            "rows have more fields than the header. Quote values that hold the separator."
        )
    return table.reindex(columns=range(len(header)), fill_value="").set_axis(header, axis=1)


def _is_row_numbers(column: pd.Series) -> bool:
    first = column.iloc[0]
    return first in ("0", "1") and list(column) == [str(int(first) + k) for k in range(len(column))]


def _key(table: pd.DataFrame, cells: pd.Index) -> pd.Series:
    """The one column that names nearly all of the matrix's cells, or of the table's."""
    columns = [column for _, column in table.items()]
    if (joined := names_in_fields(table.loc[:, ~table.columns.duplicated()])) is not None:
        columns.append(joined.rename(f"{vendors.FIELD}_{vendors.CELL_IN_FIELD}"))
    names = set(cells)
    found = [len(names.intersection(column)) for column in columns]
    needed = _NEARLY_ALL * min(len(names), len(table))
    keys = [column for column, count in zip(columns, found, strict=True) if count >= needed]
    # Row numbers fit cells that are named by number, whichever cells the rows are of.
    is_plain = columns[0].name in ("", "X", "Unnamed: 0") and _is_row_numbers(columns[0])
    if is_plain and (len(keys) > 1 or set(columns[0]) != names):
        keys = [key for key in keys if key is not columns[0]]
        found[0] = 0
    if not keys:
        best = columns[int(np.argmax(found))]
        raise InputError(
            f"no column names the matrix's cells ({listing(cells[:2])}). The nearest, "
            f"'{best.name}' ({listing(best[:2])}), names {max(found):,} of its {len(cells):,}, in "
            f"{len(table):,} rows. Use the same barcodes in both, with the same prefix and suffix."
        )
    unique = [key for key in keys if key[key.isin(names)].is_unique]
    if not unique:
        repeated = keys[0][keys[0].duplicated() & keys[0].isin(names)]
        raise InputError(
            f"cells are listed twice: {listing(repeated, 3)}. Keep this sample's rows only."
        )
    if not all(key.equals(unique[0]) for key in unique):
        raise InputError(
            f"the columns {listing(key.name for key in unique)} could each name the cells, and they "
            "disagree. Remove all but the right one."
        )
    return unique[0]


def read_metadata(path: Path, cells: pd.Index) -> tuple[pd.DataFrame, str]:
    """A table's rows for `cells`, and a sentence on how they were joined."""
    cells = cells.astype(str)
    if not cells.is_unique:
        raise InputError(
            f"the matrix has several cells called {listing(cells[cells.duplicated()], 3)}, so rows "
            "cannot be joined to them. Give each cell its own name."
        )
    table = _table(path)
    key = _key(table, cells)
    table = table.set_axis(pd.Index(key))[key.isin(cells).to_numpy()]
    columns = {name: typed(own) for name, own in table.items() if name not in ("", key.name)}
    note = f"{path.name} is joined by its {f'column {key.name!r}' if key.name else 'row names'}."
    if unlisted := len(cells) - len(table):
        note += f" It has no row for {unlisted:,} of {len(cells):,} cells."
    return pd.DataFrame(columns, table.index).reindex(cells), note
