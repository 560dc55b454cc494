"""Count tables, as text."""

import csv
import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from smart_open import open as open_compressed

from localgenes.errors import InputError, listing
from localgenes.io import vendors
from localgenes.io.features import look_like_barcodes, look_like_genes, matches
from localgenes.io.kinds import LARGEST_LOG
from localgenes.io.metadata import names_in_fields, typed
from localgenes.io.spatial import coordinates_in
from localgenes.io.stored import Layer, Stored
from localgenes.io.text import is_missing
from localgenes.numerics.matrices import sparsified

_DELIMITERS = "\t;, "
_VALUES_PER_BLOCK = 4_000_000
_EDGE = 20  # annotations stand among this many first or last rows or columns
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf", re.IGNORECASE)


class _Shape(NamedTuple):
    delimiter: str
    header: list[str]
    header_line: int
    label_rows: dict[int, list[str]]  # by line number
    label_columns: list[int]  # the first holds the rows' names


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines that hold something and are no comment."""
    with open_compressed(path.absolute(), encoding="utf-8-sig") as file:
        for number, line in enumerate(file, start=1):
            if line.strip(_DELIMITERS + '"\r\n') and not line.startswith("#"):
                yield number, line


def _cells(line: str, delimiter: str) -> list[str]:
    row = csv.reader([line.rstrip(delimiter + " \r\n")], delimiter=delimiter, skipinitialspace=True)
    return list(map(str.strip, next(row)))


def _head(path: Path) -> tuple[str, list[tuple[int, list[str]]]]:
    """The delimiter, and the first rows from the header on, below any title."""
    lines = list(itertools.islice(_lines(path), _EDGE))
    for delimiter in _DELIMITERS:
        if len(lines) > 1 and (width := len(_cells(lines[-1][1], delimiter))) > 1:
            rows = ((number, _cells(line, delimiter)) for number, line in lines)
            head = list(itertools.dropwhile(lambda row: 2 * len(row[1]) < width, rows))
            if len(head) > 1:
                return delimiter, head
    raise InputError(
        "this is not a table with a header and rows, separated by tabs, commas, semicolons or "
        "spaces. Check that the export finished."
    )


def _annotations(names: list[str]) -> list[int]:
    """The positions of the names, at either end, that are of neither a gene nor a cell."""
    edges = {k: names[k] for k in range(len(names)) if min(k, len(names) - 1 - k) < _EDGE}
    # Alone, y and z are genes of the fly.
    axes = {"x", "y", "z"} if {"x", "y"} <= set(map(str.lower, edges.values())) else set()
    return [
        k for k, name in edges.items() if matches(vendors.ANNOTATIONS, name) or name.lower() in axes
    ]


def _texts(row: list[str]) -> list[int]:
    words = {cell for cell in set(row[1:]) if not (_NUMBER.fullmatch(cell) or is_missing(cell))}
    return [k for k, cell in enumerate(row) if k and cell in words] if words else []


def _shape(path: Path) -> _Shape:
    delimiter, ((header_line, header), *rows) = _head(path)
    width = Counter(len(row) for _, row in rows).most_common(1)[0][0]
    # R leaves out the header's corner cell.
    header = [""] * (width == len(header) + 1) + header
    texts = {number: _texts(row) for number, row in rows}
    fewest = min(map(len, texts.values()))
    label_rows = {number: row for number, row in rows if len(texts[number]) > (fewest + width) / 2}
    votes = Counter(k for number, own in texts.items() if number not in label_rows for k in own)
    columns = {k for k, count in votes.items() if 2 * count > len(rows) - len(label_rows)}
    columns |= {k for k, name in enumerate(header[:_EDGE]) if matches(vendors.SYMBOL_COLUMN, name)}
    columns |= {0, *_annotations(header)}
    if width > len(header) or len(columns) >= len(header):
        raise InputError(
            f"the header has {len(header):,} fields, and the rows {len(columns)} of text and "
            f"{width - len(columns):,} numbers. Give one name for each column of numbers."
        )
    return _Shape(delimiter, header, header_line, label_rows, sorted(columns))


def _describe_bad_row(block: list[tuple[int, str]], shape: _Shape) -> str:
    width, delimiter = len(shape.header), shape.delimiter
    for number, line in block:
        cells = _cells(line, delimiter)
        if len(cells) < width <= line.count(delimiter) + 1:
            cells += [""] * (width - len(cells))
        if len(cells) != width:
            return (
                f"line {number} has {len(cells):,} fields, not {width:,}. "
                "The file may be cut short: download or export it again."
            )
        for k, cell in enumerate(cells):
            if k not in shape.label_columns and not _NUMBER.fullmatch(cell):
                if is_missing(cell):
                    return (
                        f"line {number} has no count in the column '{shape.header[k]}'. Write 0 "
                        "where a gene was not detected, or remove the row or the column."
                    )
                return f"line {number} has '{cell}' where a count belongs. Write plain numbers."
    return f"lines {block[0][0]} to {block[-1][0]} are not all numbers. Write plain numbers."


def _body(path: Path, shape: _Shape) -> tuple[list[list[str]], sparse.csr_matrix]:
    """The columns of labels, and the numbers; only one block is ever dense."""
    delimiter, width = shape.delimiter, len(shape.header)
    labels: dict[int, list[str]] = {k: [] for k in shape.label_columns}
    is_leading = shape.label_columns[-1] < len(labels)
    numbers = slice(len(labels), None) if is_leading else np.delete(np.arange(width), list(labels))

    def keep(column: list[str], label: str) -> int:
        column.append(label.strip().strip('"'))
        return 0

    def trimmed(line: str) -> str:
        line = line.replace(",", ".") if delimiter == ";" else line
        # A last label may be empty; a spreadsheet's empty columns may not stay.
        return line.rstrip(("" if width - 1 in labels else delimiter) + " \r\n")

    rows = (
        row for row in _lines(path) if row[0] > shape.header_line and row[0] not in shape.label_rows
    )
    blocks = []
    while block := list(itertools.islice(rows, max(1, _VALUES_PER_BLOCK // width))):
        try:
            values = np.loadtxt(
                [trimmed(line) for _, line in block],
                np.float32,
                comments=None,
                delimiter=None if delimiter == " " else delimiter,
                converters={k: functools.partial(keep, column) for k, column in labels.items()},
                quotechar='"',
                ndmin=2,
            ).reshape(len(block), width)
        except ValueError:
            raise InputError(_describe_bad_row(block, shape)) from None
        blocks.append(sparsified(values[:, numbers]))
    return list(labels.values()), sparse.vstack(blocks, "csr")


def _genes_are_in(row_names: list[list[str]], column_names: list[str]) -> str:
    in_rows = any(map(look_like_genes, row_names)) or look_like_barcodes(column_names)
    in_columns = look_like_genes(column_names) or any(map(look_like_barcodes, row_names))
    if in_rows == in_columns:
        raise InputError(
            f"the names do not show whether genes are in rows ({listing(row_names[0][:3])}) or in columns "
            f"({listing(column_names[:3])}). Set `genes_in` to rows or columns."
        )
    return "rows" if in_rows else "columns"


def _unlike_genes(matrix: sparse.csr_matrix) -> list[int]:
    """The first or last features whose values no gene's are like: fractions among counts, or
    large whole numbers among log values."""
    genes = matrix.shape[1]
    if genes < 10 * _EDGE:
        return []
    some = matrix[:: 1 + matrix.shape[0] // 200].toarray()
    is_fraction = ((some != np.rint(some)) | (some < 0)).any(axis=0)
    is_large = some.max(axis=0) > LARGEST_LOG
    inner = slice(_EDGE, genes - _EDGE)
    if not is_fraction[inner].any():
        return np.flatnonzero(is_fraction).tolist()
    return [] if is_large[inner].any() else np.flatnonzero(is_large & ~is_fraction).tolist()


def _moved(
    matrix: sparse.csr_matrix, features: pd.DataFrame, positions: list[int], cells: pd.DataFrame
) -> tuple[sparse.csr_matrix, pd.DataFrame, pd.DataFrame]:
    """With some columns of `matrix` taken out of it, and put among the metadata of its rows."""
    if not positions:
        return matrix, features, cells
    values = dict(zip(features.index[positions], matrix[:, positions].toarray().T, strict=True))
    kept = np.delete(np.arange(len(features)), positions)
    return matrix[:, kept], features.iloc[kept], cells.assign(**values)


def read_count_table(path: Path, genes_in: str | None) -> Stored:
    """A table of numbers under a header. Its rows and columns of labels become metadata."""
    shape = _shape(path)
    numbers = np.delete(np.arange(len(shape.header)), shape.label_columns)
    column_names = [shape.header[k] for k in numbers]
    if all(map(_NUMBER.fullmatch, column_names)) and len(set(column_names)) < len(column_names):
        raise InputError("the first row holds counts, not names. Add a header row.")
    labels, matrix = _body(path, shape)
    headers = [shape.header[k] for k in shape.label_columns]
    rows = pd.DataFrame(dict(zip(headers, labels, strict=True)), dtype=object)
    in_fields = names_in_fields(rows)
    if in_fields is None:
        rows = rows.iloc[:, 1:]
    rows = rows.apply(typed).set_axis(labels[0] if in_fields is None else list(in_fields))
    columns = pd.DataFrame(index=column_names)
    for row in shape.label_rows.values():
        name = next(filter(None, row))
        columns[name] = typed(pd.Series(row).reindex(numbers, fill_value="")).array

    transposed, rows, columns = _moved(matrix.T, rows, _annotations(list(rows.index)), columns)
    if (genes_in or _genes_are_in(labels, column_names)) == "rows":
        matrix, var, obs = transposed.tocsr(), rows, columns
    else:
        matrix, var, obs = transposed.T.tocsr(), columns, rows
    matrix, var, obs = _moved(matrix, var, _unlike_genes(matrix), obs)
    notes = []
    if described := [*obs.columns, *var.columns]:
        notes.append(f"The table's {listing(described)} are taken as annotations, not as counts.")
    if in_fields is not None and (outside := obs[vendors.CELL_IN_FIELD].isin([0])).any():
        notes.append(f"{outside.sum():,} rows of molecules outside all cells are left out.")
        matrix, obs = matrix[~outside.to_numpy()], obs[~outside]
    points = coordinates_in(obs, plain_too=True)
    obsm = {} if points is None else {"spatial": points}
    return Stored(obs, {"X": Layer.of(matrix, var)}, obsm=obsm, notes=notes)
