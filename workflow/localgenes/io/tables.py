"""Count tables and tables of cell metadata, as text."""

import csv
import functools
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from smart_open import open as open_compressed

from localgenes.errors import InputError, listing
from localgenes.io.stored import Layer, Stored
from localgenes.numerics.matrices import sparsified

_DELIMITERS = "\t;, "
_VALUES_PER_BLOCK = 4_000_000
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|na|nan|inf", re.IGNORECASE)
_BARCODE = re.compile(r"[ACGTN]{8}")
# Identifiers, large families and abundant genes: enough to recognise any list of genes.
_GENE = re.compile(
    r"(.*[:|_])?(ENS[A-Z]*G\d{6,}(\.\d+)?|FBgn\d+|WBGene\d+|AT[1-5]G\d{5}|M?RP[LS]\d+[A-Z]?|MT-\w+"
    r"|(ZNF|ZFP|TMEM|CCDC|LINC|GM|CD|KRT|CCL|CXCL|IL|SOX|IFIT)\d+[A-Z]?|SLC\d+A\d+|S100A\d+|COL\d+A\d"
    r"|HLA-\w+|\w+Rik|ACTB|GAPDH|B2M|MALAT1|LYZ2?|NKG7|GNLY|MS4A\d+|VIM|FTL1?|FTH1)",
    re.IGNORECASE,
)


class _Shape(NamedTuple):
    delimiter: str
    header_line: int
    header: list[str]
    first_row: list[str]


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines that hold something and are no comment."""
    with open_compressed(path.absolute(), encoding="utf-8-sig") as file:
        for number, line in enumerate(file, start=1):
            if line.strip(_DELIMITERS + '"\r\n') and not line.startswith("#"):
                yield number, line


def _cells(line: str, delimiter: str) -> list[str]:
    row = csv.reader([line.rstrip(delimiter + " \r\n")], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(row)]


def _shape(path: Path) -> _Shape:
    """The delimiter and the header, below any title."""
    head = list(itertools.islice(_lines(path), 8))
    for delimiter in _DELIMITERS:
        rows = [_cells(line, delimiter) for _, line in head]
        if len(rows) > 1 and len(rows[-1]) > 1:
            at = next(k for k, row in enumerate(rows) if 2 * len(row) >= len(rows[-1]))
            if at + 1 < len(rows):
                return _Shape(delimiter, head[at][0], rows[at], rows[at + 1])
    raise InputError(
        "this is not a table with a header and rows, separated by tabs, commas, semicolons or "
        "spaces. Check that the export finished."
    )


def _describe_bad_row(block: list[tuple[int, str]], delimiter: str, width: int, labels: int) -> str:
    for number, line in block:
        cells = _cells(line, delimiter)
        if len(cells) != width:
            return (
                f"line {number} has {len(cells):,} fields, not {width:,}. "
                "The file may be cut short: download or export it again."
            )
        for cell in cells[labels:]:
            try:
                float(cell.replace(",", ".") if delimiter == ";" else cell)
            except ValueError:
                return f"line {number} has '{cell}' where a count belongs. Write plain numbers."
    return f"lines {block[0][0]} to {block[-1][0]} are not all numbers. Write plain numbers."


def _body(path: Path, shape: _Shape, labels: int) -> tuple[list[list[str]], sparse.csr_matrix]:
    """The leading columns of names, and the numbers; only one block is ever dense."""
    delimiter, width = shape.delimiter, len(shape.first_row)
    names: list[list[str]] = [[] for _ in range(labels)]

    def keep(column: list[str], name: str) -> int:
        column.append(name.strip().strip('"'))
        return 0

    rows = (row for row in _lines(path) if row[0] > shape.header_line)
    blocks = []
    while block := list(itertools.islice(rows, max(1, _VALUES_PER_BLOCK // width))):
        lines = [line.rstrip(delimiter + " \r\n") for _, line in block]
        try:
            values = np.loadtxt(
                [line.replace(",", ".") for line in lines] if delimiter == ";" else lines,
                np.float32,
                comments=None,
                delimiter=None if delimiter == " " else delimiter,
                converters={k: functools.partial(keep, column) for k, column in enumerate(names)},
                quotechar='"',
                ndmin=2,
            ).reshape(len(block), width)
        except ValueError:
            raise InputError(_describe_bad_row(block, delimiter, width, labels)) from None
        blocks.append(sparsified(values[:, labels:]))
    return names, sparse.vstack(blocks, "csr")


def _look_like_genes(names: list[str]) -> bool:
    return len(set(filter(_GENE.fullmatch, names))) >= max(2, len(names) / 100)


def _look_like_barcodes(names: list[str]) -> bool:
    return sum(1 for name in names if _BARCODE.search(name)) > len(names) / 2


def _genes_are_in(row_names: list[list[str]], column_names: list[str]) -> str:
    in_rows = any(map(_look_like_genes, row_names)) or _look_like_barcodes(column_names)
    in_columns = _look_like_genes(column_names) or any(map(_look_like_barcodes, row_names))
    if in_rows == in_columns:
        raise InputError(
            f"the names do not show whether genes are in rows ({listing(row_names[0][:3])}) or in columns "
            f"({listing(column_names[:3])}). Set `genes_in` to rows or columns."
        )
    return "rows" if in_rows else "columns"


def read_count_table(path: Path, genes_in: str | None) -> Stored:
    """A table of numbers under a header, with one or more leading columns of names."""
    shape = _shape(path)
    texts = itertools.takewhile(lambda cell: not _NUMBER.fullmatch(cell), shape.first_row[1:])
    labels = 1 + len(list(texts))
    # R leaves out the header's corner cell.
    header = [""] * (len(shape.first_row) == len(shape.header) + 1) + shape.header
    if len(header) != len(shape.first_row) or labels == len(header):
        raise InputError(
            f"the header has {len(shape.header):,} fields, and the first row {labels} of text and "
            f"{len(shape.first_row) - labels:,} numbers. Give one name for each column of numbers."
        )
    column_names = header[labels:]
    if all(map(_NUMBER.fullmatch, column_names)) and len(set(column_names)) < len(column_names):
        raise InputError("the first row holds counts, not names. Add a header row.")
    row_names, matrix = _body(path, shape, labels)
    rows = pd.DataFrame(dict(zip(header[1:labels], row_names[1:], strict=True)), row_names[0])
    columns = pd.DataFrame(index=column_names)
    if (genes_in or _genes_are_in(row_names, column_names)) == "rows":
        return Stored(columns, {"X": Layer.of(matrix.T, rows)})
    return Stored(rows, {"X": Layer.of(matrix, columns)})


def _typed(column: pd.Series) -> pd.Series:
    """Numbers where every value is one; labels such as 001 stay text."""
    known = column[~column.isin(["", "NA"])]
    numbers = pd.to_numeric(known, errors="coerce")
    if len(known) and numbers.notna().all() and not known.str.match(r"0\d").any():
        return numbers.reindex(column.index)
    return column.mask(column == "")


def read_metadata(path: Path, cells: pd.Index) -> pd.DataFrame:
    """A table's rows for `cells`, found by whichever column holds their names."""
    shape = _shape(path)
    rows = [
        _cells(line, shape.delimiter) for number, line in _lines(path) if number > shape.header_line
    ]
    table = pd.DataFrame(rows).fillna("")
    header = [""] * (table.shape[1] == len(shape.header) + 1) + shape.header
    if table.shape[1] > len(header):
        raise InputError(
            "rows have more fields than the header. Quote values that hold the separator."
        )
    table = table.reindex(columns=range(len(header)), fill_value="")
    matches = [cells.isin(table[column]).sum() for column in table]
    key = int(np.argmax(matches))
    if matches[key] == 0:
        raise InputError(
            f"no column names the matrix's cells ({listing(cells[:2])}); the first has "
            f"{listing(table[0][:2])}. Use the same barcodes in both."
        )
    table = table[table[key].isin(cells)].set_index(key)
    if not table.index.is_unique:
        repeated = table.index[table.index.duplicated()]
        raise InputError(
            f"cells are listed twice: {listing(repeated, 3)}. Keep this sample's rows only."
        )
    return pd.DataFrame(
        {header[k]: _typed(table[k]) for k in table if header[k]}, table.index
    ).reindex(cells)
