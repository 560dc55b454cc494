"""Which of a file's matrices to analyse, and which of its features."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from localgenes.errors import InputError, listing, suggestion
from localgenes.io import features, vendors
from localgenes.io.kinds import Kind, are_counts, kind_of
from localgenes.io.stored import Layer, Stored
from localgenes.numerics.matrices import as_expression, as_sparse

# Dropping rare genes costs a matrix a few percent of its values; keeping variable ones, most of them.
_COMPLETE = 0.8


@dataclass(frozen=True)
class Chosen:
    """The matrix to analyse, with genes alone, and what was chosen or left out."""

    name: str
    kind: Kind
    matrix: sparse.csr_matrix
    var: pd.DataFrame
    notes: list[str]


def _loaded(name: str, layer: Layer, obs: pd.DataFrame) -> Chosen:
    matrix, var, notes = as_sparse(layer.load()), layer.var, []
    if len(others := features.other_features(var)):
        if len(others) == len(var):
            raise InputError("no feature is a gene. Supply the gene expression library.")
        notes.append(features.describe_others(others, var.index))
        genes = np.delete(np.arange(len(var)), others.index)
        matrix, var = matrix[:, genes], var.iloc[genes]
    if matrix.data.min(initial=0) < 0:
        return Chosen(name, Kind.SCALED, matrix, var, notes)
    return Chosen(name, kind_of(as_expression(matrix), obs), matrix, var, notes)


def _best(layers: Iterable[tuple[str, Layer]], obs: pd.DataFrame) -> Chosen | None:
    best, order = None, list(Kind)
    for name, layer in layers:
        candidate = _loaded(name, layer, obs)
        if candidate.kind is Kind.COUNTS:
            return candidate
        if candidate.kind is not Kind.SCALED and (
            best is None or order.index(candidate.kind) < order.index(best.kind)
        ):
            best = candidate
    return best


def _cut_down(layers: dict[str, Layer], glimpses: dict[str, np.ndarray]) -> set[str]:
    """The matrices that lack much of what one with more genes holds."""
    held = {
        key: layer.stored_values * np.count_nonzero(glimpses[key]) / max(len(glimpses[key]), 1)
        for key, layer in layers.items()
    }
    widest = max(layers, key=lambda key: len(layers[key].var), default="")
    return {
        key
        for key, layer in layers.items()
        if len(layer.var) < len(layers[widest].var) and held[key] < _COMPLETE * held[widest]
    }


def _remarks(chosen: Chosen, every: dict[str, Layer], cut_down: set[str]) -> Iterable[str]:
    if others := [key for key in every if key != chosen.name]:
        yield f"The matrix is '{chosen.name}' ({chosen.kind}); `layer` can name {listing(others, 6)}."
    if cut_down and chosen.name not in cut_down:
        yield f"Only a subset of the genes is in {listing(sorted(cut_down))}."
    if features.matches(vendors.CORRECTED, chosen.name):
        yield f"The values of '{chosen.name}' are corrected ones. Measured counts are better."
    if np.all(chosen.var.get("highly_variable", False) == True):  # noqa: E712 (it may be text)
        yield "The matrix holds only variable genes, so other markers cannot be found."


def choose_matrix(stored: Stored, name: str | None = None) -> Chosen:
    """All genes before a subset, and then counts before log-normalized values; never scaled ones."""
    every = stored.every_layer()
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
    whole = [key for key in usable if are_counts(glimpses[key]) and glimpses[key].any()]
    whole = [key for key in whole if not features.matches(vendors.CORRECTED, key)] or whole
    if len(whole) > 1 and not stored.layers.keys() & whole:
        raise InputError(
            f"the layers {listing(whole)} could each be the counts. Name one in `layer`."
        )
    usual = [key for key in usable if key not in whole and (name or key in stored.layers)]
    # An all-zero placeholder is tried only if nothing else is, for the error that it raises.
    ranked = whole + ([key for key in usual if glimpses[key].any()] or usual)
    cut_down = _cut_down({key: every[key] for key in ranked}, glimpses)
    for is_cut_down in (False, True):
        layers = ((key, every[key]) for key in ranked if (key in cut_down) == is_cut_down)
        if chosen := _best(layers, stored.obs):
            chosen.notes[:0] = _remarks(chosen, {} if name else every, cut_down)
            return chosen
    raise InputError(
        f"there are no counts: {listing(key for key in glimpses if name or key in stored.layers)} "
        f"hold negative or scaled values. The layers present are {listing(every)}. Supply the raw "
        "counts, or name a layer of counts or log-normalized values in `layer`."
    )


def choose_part(names: Iterable[str], part: str | None, what: str) -> str:
    """The one of a file's objects, modalities or genomes that `part` names, or the only one."""
    names = list(names)
    if part in names:
        return str(part)
    if len(names) > 1:
        remedy = suggestion(part, names) if part else "Name one in `part`."
        raise InputError(f"the file holds the {what} {listing(names)}. {remedy}")
    return names[0]
