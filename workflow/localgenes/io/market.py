"""Matrix Market files with their lists of genes and cells, whichever program wrote them."""

from pathlib import Path

import pandas as pd
import scipy.io
from scipy import sparse
from threadpoolctl import threadpool_limits

from localgenes.errors import InputError, listing
from localgenes.io.locate import Location
from localgenes.io.metadata import typed
from localgenes.io.stored import Layer, Stored
from localgenes.numerics.matrices import as_sparse

_TENX_COLUMNS = ("gene_ids", "gene_name", "feature_types")


def _list(path: Path | None, has_header: bool) -> pd.DataFrame:
    return pd.read_csv(
        path,
        sep="," if ".csv" in str(path and path.name) else "\t",
        header=0 if has_header else None,
        dtype=str,
        keep_default_na=False,
    )


def _values(path: Path) -> sparse.coo_matrix:
    scipy.io.mminfo(path)  # loads the reader, which would otherwise take every core
    with threadpool_limits(1):
        return scipy.io.mmread(path, spmatrix=True)


def _described(table: pd.DataFrame, expected: int) -> pd.DataFrame:
    """A list of names, and any columns beside them. Some authors add a header."""
    if len(table) == expected + 1:
        table = table.iloc[1:].set_axis(table.iloc[0], axis=1)
    columns = {
        name: typed(table[name]).array for name in table.columns[1:] if isinstance(name, str)
    }
    return pd.DataFrame(columns, table.iloc[:, 0].to_numpy())


def _genes(table: pd.DataFrame, expected: int, symbols: Path | None) -> pd.DataFrame:
    if len(table) == expected + 1 or isinstance(table.columns[0], str):
        return _described(table, expected)
    if symbols:
        table = table[[0]].join(_list(symbols, False)[0].rename(1)).fillna("")
    var = table.iloc[:, :3].set_axis(_TENX_COLUMNS[: table.shape[1]], axis=1)
    if "gene_name" not in var:
        return pd.DataFrame(index=table[0].to_numpy())
    names = var.pop("gene_name")
    return var.set_axis(names.mask(names == "", var["gene_ids"]).to_numpy())


def read_matrix_market(location: Location) -> Stored:
    """A matrix in either orientation, with a quantifier's parts of each count added up."""
    layout, notes = location.layout, []
    matrix = sum(map(_values, location.addends), _values(location.matrix))
    if location.addends:
        names = [path.name for path in (location.matrix, *location.addends)]
        notes.append(f"The counts are the sum of {listing(names)}.")
    cells, genes = (_list(path, layout.has_headers) for path in (location.barcodes, location.genes))
    # alevin-fry has three columns for each gene, and lists the genes once or with -U and -A too.
    third = len(genes) // 3
    if third and list(genes.iloc[third : 2 * third, 0]) == list(genes.iloc[:third, 0] + "-U"):
        genes = genes[:third]
    if layout.genes_in == "columns" and matrix.shape == (len(cells), 3 * len(genes)):
        matrix = matrix.tocoo()
        matrix = sparse.coo_matrix(
            (matrix.data, (matrix.row, matrix.col % len(genes))), (len(cells), len(genes))
        )
        notes.append("The counts are the sum of the spliced, unspliced and ambiguous ones.")
    usual = matrix if layout.genes_in == "columns" else matrix.T
    for turned in (usual, usual.T):
        if {len(cells) - turned.shape[0], len(genes) - turned.shape[1]} <= {0, 1}:
            var = _genes(genes, turned.shape[1], location.symbols)
            layer = Layer.of(as_sparse(turned), var)
            return Stored(_described(cells, turned.shape[0]), {"X": layer}, notes=notes)
    raise InputError(
        f"the matrix is {matrix.shape[0]:,} by {matrix.shape[1]:,}, but there are {len(genes):,} genes "
        f"and {len(cells):,} barcodes. Use the three files of one run."
    )
