"""The files that rules hand to each other and to users."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

# Since pandas 3.1, floats are always read exactly and this argument is deprecated.
_EXACT_FLOATS: dict[str, Any] = (
    {"float_precision": "round_trip"}
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
    else {}
)
_NAMES = (
    "gene",
    "dataset",
    "gold_standard",
    "group",
    "cell",
    "sample",
    "condition",
    "donor",
    "label",
    "term",
    "match",
    "only_in_condition",
    "localized_in",
    "top_genes",
    "collection",
    "flags",
    "contrast",
    "comparison",
    "name",
    "cell_type",
    "gene_set",
    "private_to",
    "active_in",
    "barcode",
    "note",
)


def write_table(table: pd.DataFrame, path: str | Path, *, index: bool = True) -> None:
    """Write a tab-separated table. Floats keep all their digits, and missing values are empty."""
    table.to_csv(path, sep="\t", index=index, lineterminator="\n")


def read_table(
    path: str | Path, *, index: bool = True, columns: list[str] | None = None
) -> pd.DataFrame:
    """Read what `write_table` wrote. Names such as 001 and NA stay text."""
    table = pd.read_csv(
        path,
        sep="\t",
        usecols=columns,
        dtype=dict.fromkeys(_NAMES, str),
        keep_default_na=False,
        na_values=[""],
        **_EXACT_FLOATS,
    )
    return table.set_index(table.columns[0]) if index else table


def write_h5ad(adata: Any, path: str | Path) -> None:
    """Write an h5ad file, even if its metadata came from a newer anndata."""
    import anndata

    with anndata.settings.override(allow_write_nullable_strings=True):
        adata.write_h5ad(path)


def read_h5ad(path: str | Path, *elements: str) -> Any:
    """Read cell and gene metadata from an h5ad file of ours, and only the `elements` named."""
    import anndata
    import h5py

    with h5py.File(path) as file:
        wanted = [name for name in ("obs", "var", *elements) if name in file]
        return anndata.AnnData(**{name: anndata.io.read_elem(file[name]) for name in wanted})


def write_distances(distances: pd.DataFrame, path: str | Path, **more: Any) -> None:
    """Write a square table of distances between genes, as the arrays `genes`, `distances` and `more`."""
    np.savez(path, genes=distances.index.to_numpy(str), distances=distances.to_numpy(), **more)


def read_distances(path: str | Path) -> pd.DataFrame:
    """Read what `write_distances` wrote."""
    with np.load(path) as stored:
        genes = pd.Index(stored["genes"].tolist(), name="gene")
        return pd.DataFrame(stored["distances"], genes, genes)
