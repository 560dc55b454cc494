"""The checks of one sample's cells."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from localgenes.errors import InputError, concerning, listing, suggestion
from localgenes.graph.build import embedding_of
from localgenes.io.kinds import Kind
from localgenes.markers.eligible import scored_genes
from localgenes.numerics.matrices import cell_totals, gene_sums
from localgenes.preprocessing.cells import cell_types, in_subset, labels_of, usable_cells
from localgenes.preprocessing.normalize import without_log
from localgenes.preprocessing.scores import cycle_genes
from localgenes.preprocessing.variable import standardized_variance
from localgenes.project.check_study import Seen
from localgenes.project.config import Config, Sample
from localgenes.project.project import Project

SAMPLE_COLUMNS = [
    "condition",
    "matrix",
    "cells",
    "usable_cells",
    "genes",
    "median_counts",
    "median_genes",
    "non_zeros",
    "analysed",
    "cell_cycle",
    "left_out_because",
]


def _embeddings(raw: AnnData) -> dict[str, int]:
    stored = {
        "X_pca_input" if key == "X_pca" else key: own.shape[-1] for key, own in raw.obsm.items()
    }
    return stored | {"X_pca": 0}


def _require_embedding(raw: AnnData, key: str, setting: str) -> None:
    if key not in (stored := _embeddings(raw)):
        raise InputError(
            f"`{setting}` is '{key}', which the file lacks. {suggestion(key, sorted(stored))}"
        )


def _cells_in_contrast(
    project: Project, name: str, sample: Sample, raw: AnnData, usable: np.ndarray
) -> pd.DataFrame:
    contrast = project.config.contrasts[name]
    if contrast.conditions:
        _require_embedding(raw, project.config.dicolo.embedding, "dicolo.embedding")
    condition: Any = (project.column(contrast.column) or {}).get(sample.sample)
    if project.is_by_cell(name):
        if contrast.column not in raw.obs:
            known = [*project.own_columns, *raw.obs.columns]
            raise InputError(
                f"contrast '{name}' needs a column '{contrast.column}', which neither the sheet nor "
                f"the cells have. Add it to the sheet. {suggestion(contrast.column, known)}"
            )
        condition = labels_of(raw.obs, contrast.column).to_numpy()
    with concerning(f"`by` of contrast '{name}'"):
        label = labels_of(raw.obs, contrast.by).to_numpy() if contrast.by else None
    cells = pd.DataFrame({"usable": usable, "condition": condition, "label": label})
    subset = project.config.subsets.get(contrast.subset or "")
    return cells[in_subset(raw, subset, may_be_empty=True)] if subset else cells


def cells_of_no_sample(obs: pd.DataFrame, samples: list[Sample]) -> Iterator[str]:
    """Sentences on the cells of a file of many samples that none of them takes."""
    for column in dict.fromkeys(sample.split_by for sample in samples):
        if column in obs and all(sample.split_by == column for sample in samples):
            labels = labels_of(obs, str(column))
            if missing := labels.isna().sum():
                yield f"{missing:,} of {len(obs):,} cells have no '{column}', and are left out."
            taken = labels.isin([sample.split_value or sample.sample for sample in samples])
            if len(others := labels[~taken].dropna()):
                yield (
                    f"{len(others):,} cells have a '{column}' that the sheet does not list "
                    f"({listing(others.unique(), 4)}), and are left out."
                )


def _why_not_alone(config: Config, raw: AnnData, kind: Kind, usable: np.ndarray) -> str:
    """Why a sample cannot be analysed by itself, if it cannot."""
    if usable.sum() < config.min_sample_cells:
        return f"it has fewer usable cells than `min_sample_cells` ({config.min_sample_cells})."
    values = raw.X if usable.all() else raw.X[usable]
    try:
        standardized_variance(without_log(values) if kind is Kind.LOG else values)
        scored_genes(gene_sums(values).detected, values.shape[0], config.lmd)
    except InputError as error:
        return str(error)
    return ""


def _require_settings_fit(config: Config, raw: AnnData, usable: np.ndarray) -> None:
    _require_embedding(raw, key := config.graph.embedding, "graph.embedding")
    if key != "X_pca":
        own = "X_pca" if key not in raw.obsm else key
        embedding_of(AnnData(obsm={own: raw.obsm[own][usable]}), own)
    if config.graph.kind == "precomputed" and config.graph.key not in raw.obsp:
        raise InputError(
            f"there is no graph '{config.graph.key}'. {suggestion(config.graph.key, raw.obsp)}"
        )
    cell_types(raw.obs, config.labels)
    if config.preprocess.regress_cell_cycle:
        with concerning("`regress_cell_cycle`"):
            cycle_genes(raw.var_names)


def inspect_sample(
    project: Project, sample: Sample, raw: AnnData, kind: Kind
) -> tuple[dict[str, Any], Seen, list[str]]:
    """A sample's row of the table, what later checks need of it, and what is left out of it."""
    config = project.config
    usable, notes = usable_cells(raw.X, raw.var_names, kind, config.preprocess)
    left_out_because = _why_not_alone(config, raw, kind, usable)
    has_cycle = config.cell_cycle and not left_out_because
    if not left_out_because:
        _require_settings_fit(config, raw, usable)
    if has_cycle:
        try:
            cycle_genes(raw.var_names)
        except InputError as error:
            has_cycle = False
            notes.append(f"Cell-cycle phases are left out, because {error}")
    by_contrast = {
        name: _cells_in_contrast(project, name, sample, raw, usable)
        for name in config.contrasts
        if sample.sample in project.samples_of(name) and raw.n_obs
    }
    counted = usable.any() and kind is not Kind.LOG
    row = (
        sample.condition or "",
        str(kind),
        raw.n_obs,
        usable.sum(),
        raw.n_vars,
        np.median(cell_totals(raw.X)[usable]).round() if counted else np.nan,
        np.median(np.diff(raw.X.indptr)[usable]) if usable.any() else np.nan,
        raw.X.nnz,
        not left_out_because,
        has_cycle,
        left_out_because,
    )
    seen = Seen(
        kind, raw.var_names, _embeddings(raw), list(raw.obs), int(usable.sum()), by_contrast
    )
    return dict(zip(SAMPLE_COLUMNS, row, strict=True)), seen, notes
