"""What a file holds, whatever its format."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.io import vendors
from localgenes.io.features import matches
from localgenes.numerics.matrices import as_sparse

GLIMPSE = 200_000
_PARTIAL_NAME = re.compile(r"spliced|ambiguous|spanning|nascent|mature", re.IGNORECASE)
_COUNTS_NAME = re.compile(
    rf"(?!.*(log|norm|scale|{_PARTIAL_NAME.pattern})).*(count|raw|umi)", re.IGNORECASE
)


def spaced_rows(dense: Any) -> np.ndarray:
    """The values of some evenly spaced rows; the first ones alone may all be zero."""
    return np.ravel(dense[:: 1 + dense.shape[0] // 50])


@dataclass(frozen=True)
class Layer:
    """One cells-by-genes matrix of a file, loaded only if it is needed."""

    var: pd.DataFrame
    load: Callable[[], Any]
    glimpse: Callable[[], np.ndarray]  # some of its stored values, cheaply
    stored_values: int

    @classmethod
    def of(cls, matrix: Any, var: pd.DataFrame) -> "Layer":
        """A matrix that is already in memory."""

        def glimpse() -> np.ndarray:
            if sparse.issparse(matrix):
                return (matrix if matrix.format == "csc" else matrix.tocsr()).data[:GLIMPSE]
            return spaced_rows(matrix)

        return cls(var, lambda: matrix, glimpse, matrix.size)

    @classmethod
    def sum_of(cls, parts: list["Layer"]) -> "Layer":
        """The sum of matrices of the same cells and genes."""
        return cls(
            parts[0].var,
            lambda: functools.reduce(
                lambda total, part: total + as_sparse(part.load()),
                parts[1:],
                as_sparse(parts[0].load()),
            ),
            lambda: np.concatenate([part.glimpse() for part in parts]),
            sum(part.stored_values for part in parts),
        )


@dataclass
class Stored:
    """A file's cells. `layers` holds the likeliest place for the counts first.

    `other_layers` are searched only for counts, and `by_name_only` never. `notes` say what the
    reader chose or left out, and `part` is the part of the file that it took, if that has a name.
    """

    obs: pd.DataFrame
    layers: dict[str, Layer]
    other_layers: dict[str, Layer] = field(default_factory=dict)
    by_name_only: dict[str, Layer] = field(default_factory=dict)
    obsm: dict[str, Any] = field(default_factory=dict)
    obsp: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    part: str | None = None

    @classmethod
    def like_anndata(
        cls, obs: pd.DataFrame, main: dict[str, Layer], layers: dict[str, Layer]
    ) -> "Stored":
        """Order the `main` matrices, such as `X` and `raw`, and named layers by where counts are kept."""
        names = [
            name
            for name in layers
            if _COUNTS_NAME.match(name) and not matches(vendors.CORRECTED, name)
        ]
        usual = {name: layers[name] for name in sorted(names, key="counts".__ne__)} | main
        others = {name: layer for name, layer in layers.items() if name not in usual}
        partial = {name: others.pop(name) for name in list(others) if _PARTIAL_NAME.search(name)}
        for parts in vendors.SPLICING_PARTS:
            if partial.keys() >= set(parts[:2]):
                held = {name: partial[name] for name in parts if name in partial}
                total = {" + ".join(held): Layer.sum_of(list(held.values()))}
                first = partial[parts[0]].glimpse()
                copies = [key for key, own in usual.items() if np.array_equal(own.glimpse(), first)]
                if copies or not usual:
                    partial |= {name: usual.pop(name) for name in copies}
                    usual |= total
                else:
                    others |= total
        return cls(obs, usual, others, partial)

    @classmethod
    def of(cls, adata: AnnData) -> "Stored":
        """An AnnData that is already in memory."""
        main = {"X": adata, "raw": adata.raw}
        stored = cls.like_anndata(
            adata.obs,
            {
                name: Layer.of(own.X, own.var)
                for name, own in main.items()
                if own is not None and own.X is not None
            },
            {name: Layer.of(matrix, adata.var) for name, matrix in adata.layers.items() if name},
        )
        stored.obsm, stored.obsp = dict(adata.obsm), dict(adata.obsp)
        return stored

    def every_layer(self) -> dict[str, Layer]:
        """All matrices, by name."""
        return self.layers | self.other_layers | self.by_name_only

    def transposed(self, cells: pd.DataFrame) -> "Stored":
        """With cells and genes exchanged. `cells` is what the file has as its genes."""

        def turned(layer: Layer) -> Layer:
            return replace(layer, var=self.obs, load=lambda: layer.load().T)

        layers, others, by_name = (
            {name: turned(layer) for name, layer in group.items() if len(layer.var) == len(cells)}
            for group in (self.layers, self.other_layers, self.by_name_only)
        )
        return Stored(cells, layers, others, by_name, notes=self.notes, part=self.part)
