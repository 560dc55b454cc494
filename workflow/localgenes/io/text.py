"""Small text files as people and spreadsheets save them."""

import csv
import io
from collections.abc import Collection, Iterator
from pathlib import Path

from smart_open import open as open_compressed

from localgenes.errors import InputError, listing

DELIMITERS = "\t,;|"
_MISSING = ("", "na", "n/a", "#n/a", "nan", "<na>", "null", "?")


def read_text(path: str | Path) -> str:
    """The text of a UTF-8 file, which may be gzipped or have a byte-order mark."""
    try:
        with open_compressed(Path(path).absolute(), encoding="utf-8-sig") as file:
            text = file.read()
    except OSError as error:
        raise InputError(
            f"{Path(path).absolute()} cannot be read ({error.strerror or error}). "
            "Relative paths start at the working directory."
        ) from error
    except EOFError as error:
        raise InputError(f"{path} is cut short. Download it again.") from error
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.")
    return text


def rows_of(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold something and are no comment, trimmed, with their line numbers."""
    reader = csv.reader(
        io.StringIO(text.replace("\N{NO-BREAK SPACE}", " ")),
        delimiter=delimiter,
        skipinitialspace=True,
    )
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return ((line, row) for line, row in rows if any(row) and not row[0].startswith("#"))


def is_missing(text: str) -> bool:
    """Whether a cell is empty, or holds what R, pandas or a spreadsheet writes for no value."""
    return text.strip().lower() in _MISSING


def column_name(header: str) -> str:
    """A column's name, whatever its case and spacing."""
    return "_".join(header.lower().split())


def read_records(path: str | Path, required: Collection[str]) -> dict[int, dict[str, str]]:
    """The rows of a table by line number, each by lower-case column name, without empty cells.

    The header is the first row that has the `required` columns, and that settles the delimiter.
    """
    text = read_text(path)
    for delimiter in DELIMITERS:
        rows = list(rows_of(text, delimiter))
        for position, (_, row) in enumerate(rows):
            if set(required) <= {cell.lower() for cell in row}:
                return _records(path, row, rows[position + 1 :])
    raise InputError(
        f"{path} has no header with the columns {listing(required)}. "
        "Name them in the first row, separated by tabs, commas or semicolons."
    )


def _records(
    path: str | Path, header: list[str], rows: list[tuple[int, list[str]]]
) -> dict[int, dict[str, str]]:
    columns = list(map(column_name, header))
    if repeated := sorted({name for name in columns if name and columns.count(name) > 1}):
        raise InputError(f"{path} has the column {listing(repeated)} twice. Keep one.")
    records = {}
    for line, row in rows:
        if any(row[len(columns) :]):
            raise InputError(
                f"{path}, line {line}, has more cells than the header has columns. "
                "Put quotes around a value that holds the separator."
            )
        if row != header:
            records[line] = {
                name: cell for name, cell in zip(columns, row, strict=False) if name and cell
            }
    return records
