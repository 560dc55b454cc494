"""What a file holds, whatever its format, and which of its matrices to analyse."""

import enum
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.errors import InputError, listing, suggestion
from localgenes.numerics.matrices import as_expression, as_sparse, cell_totals, gene_sums

GLIMPSE = 200_000
_LARGEST_LOG = 25  # log2 of a million is 20; real counts go far higher
_PARTIAL_NAME = re.compile(r"spliced|ambiguous|spanning|nascent|mature", re.IGNORECASE)
_COUNTS_NAME = re.compile(
    rf"(?!.*(log|norm|scale|{_PARTIAL_NAME.pattern})).*(count|raw|umi)", re.IGNORECASE
)


class Kind(enum.StrEnum):
    """What a matrix's values are. `preprocess` normalizes all but the last two."""

    COUNTS = "counts"
    ESTIMATED = "estimated counts"
    PER_CELL = "counts scaled per cell"
    LOG = "log-normalized"
    SCALED = "scaled"


def _whole(values: np.ndarray) -> bool:
    return bool((values == np.rint(values)).all() and values.min(initial=0) >= 0)


def spaced_rows(dense: Any) -> np.ndarray:
    """The values of some evenly spaced rows; the first ones alone may all be zero."""
    return np.ravel(dense[:: 1 + len(dense) // 50])


def kind_of(matrix: sparse.csr_matrix) -> Kind:
    """Tell from its values what a matrix holds."""
    values = matrix.data
    if values.min(initial=0) < 0:
        return Kind.SCALED
    if all(_whole(values[at : at + GLIMPSE]) for at in range(0, len(values), GLIMPSE)):
        return Kind.COUNTS
    _, variance = gene_sums(matrix).mean_and_variance(max(matrix.shape[0], 2))
    # Genes scaled without centring stay non-negative, but have a variance of 1.
    if np.mean(np.abs(variance - 1) < 0.002) > 0.25:
        return Kind.SCALED
    if values.max() <= _LARGEST_LOG:
        return Kind.LOG
    totals = cell_totals(matrix)
    low, high = np.quantile(totals[totals > 0], [0.1, 0.9])
    return Kind.PER_CELL if high < 1.02 * low else Kind.ESTIMATED


@dataclass(frozen=True)
class Layer:
    """One cells-by-genes matrix of a file, loaded only if it is needed."""

    var: pd.DataFrame
    load: Callable[[], Any]
    glimpse: Callable[[], np.ndarray]  # some of its values, cheaply

    @classmethod
    def of(cls, matrix: Any, var: pd.DataFrame) -> "Layer":
        """A matrix that is already in memory."""

        def glimpse() -> np.ndarray:
            if sparse.issparse(matrix):
                return (matrix if matrix.format == "csc" else matrix.tocsr()).data[:GLIMPSE]
            return spaced_rows(matrix)

        return cls(var, lambda: matrix, glimpse)


@dataclass
class Stored:
    """A file's cells. `layers` holds the likeliest place for the counts first.

    `other_layers` are searched only for counts, and `by_name_only` never.
    """

    obs: pd.DataFrame
    layers: dict[str, Layer]
    other_layers: dict[str, Layer] = field(default_factory=dict)
    by_name_only: dict[str, Layer] = field(default_factory=dict)
    obsm: dict[str, Any] = field(default_factory=dict)
    obsp: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def like_anndata(
        cls,
        obs: pd.DataFrame,
        main: Layer | None,
        layers: dict[str, Layer],
        raw: Layer | None = None,
    ) -> "Stored":
        """Order a main matrix, named layers and AnnData's `raw` by where people keep counts."""
        names = sorted(filter(_COUNTS_NAME.match, layers), key=lambda name: name != "counts")
        usual = {name: layers[name] for name in names} | {"X": main, "raw": raw}
        # A main matrix cut down to variable genes must not hide the rest.
        if raw and main and len(raw.var) > 2 * len(main.var):
            usual = {"raw": raw} | usual
        others = {name: layer for name, layer in layers.items() if name not in names}
        partial = {name: others.pop(name) for name in layers if _PARTIAL_NAME.search(name)}
        return cls(obs, {name: layer for name, layer in usual.items() if layer}, others, partial)

    @classmethod
    def of(cls, adata: AnnData) -> "Stored":
        """An AnnData that is already in memory."""
        stored = cls.like_anndata(
            adata.obs,
            None if adata.X is None else Layer.of(adata.X, adata.var),
            {name: Layer.of(matrix, adata.var) for name, matrix in adata.layers.items() if name},
            None if adata.raw is None else Layer.of(adata.raw.X, adata.raw.var),
        )
        stored.obsm, stored.obsp = dict(adata.obsm), dict(adata.obsp)
        return stored


@dataclass(frozen=True)
class Chosen:
    """The matrix to analyse."""

    name: str
    kind: Kind
    matrix: sparse.csr_matrix
    var: pd.DataFrame


def _loaded(name: str, layer: Layer) -> Chosen:
    matrix = as_sparse(layer.load())
    if matrix.data.min(initial=0) < 0:
        return Chosen(name, Kind.SCALED, matrix, layer.var)
    return Chosen(name, kind_of(as_expression(matrix)), matrix, layer.var)


def _best(layers: Iterable[tuple[str, Layer]]) -> Chosen | None:
    best, order = None, list(Kind)
    for name, layer in layers:
        candidate = _loaded(name, layer)
        if candidate.kind is Kind.COUNTS:
            return candidate
        if candidate.kind is not Kind.SCALED and (
            best is None or order.index(candidate.kind) < order.index(best.kind)
        ):
            best = candidate
    return best


def choose_matrix(stored: Stored, name: str | None = None) -> Chosen:
    """The counts if the file has them, else its log-normalized values; never scaled ones."""
    every = stored.layers | stored.other_layers | stored.by_name_only
    if name is not None and name not in every:
        raise InputError(f"there is no layer '{name}'. {suggestion(name, every)}")
    if not every:
        raise InputError("there is no expression matrix. Put the counts in X.")
    glimpses = {
        key: layer.glimpse()
        for key, layer in every.items()
        if key == name or not (name or key in stored.by_name_only)
    }
    usable = [key for key, values in glimpses.items() if not values.min(initial=0) < 0]
    whole = [key for key in usable if _whole(glimpses[key]) and glimpses[key].any()]
    if len(whole) > 1 and not stored.layers.keys() & whole:
        raise InputError(
            f"the layers {listing(whole)} could each be the counts. Name one in `layer`."
        )
    usual = [key for key in usable if key not in whole and (name or key in stored.layers)]
    # An all-zero placeholder is tried only if nothing else is, for the error that it raises.
    usual = [key for key in usual if glimpses[key].any()] or usual
    chosen = _best((key, every[key]) for key in whole + usual)
    if chosen is None:
        raise InputError(
            f"there are no counts: {listing(key for key in glimpses if name or key in stored.layers)} "
            f"hold negative or scaled values. The layers present are {listing(every)}. Supply the raw "
            "counts, or name a layer of counts or log-normalized values in `layer`."
        )
    return chosen
