"""Choosing cells: quality control, subsets, and pools of samples."""

import logging
from collections.abc import Mapping
from typing import Any

import anndata as ad
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.errors import InputError, listing, suggestion
from localgenes.matrices import as_expression, cell_totals
from localgenes.preprocessing.normalize import TARGET_TOTAL
from localgenes.settings import PreprocessSettings, Subset, takes

log = logging.getLogger(__name__)
SAMPLE_COLUMN = "localgenes_sample"
BARCODE_COLUMN = "localgenes_barcode"


def passes_qc(
    counts: sparse.csr_matrix, genes: pd.Index, settings: PreprocessSettings
) -> np.ndarray:
    """Which cells are within the limits that `settings` gives."""
    detected = np.diff(counts.indptr)
    failures = {}
    if settings.min_genes is not None:
        failures["min_genes"] = detected < settings.min_genes
    if settings.max_genes is not None:
        failures["max_genes"] = detected > settings.max_genes
    if settings.max_mito_share is not None:
        mitochondrial = np.asarray(genes.str.upper().str.startswith("MT-"))
        if not mitochondrial.any():
            raise InputError(
                "max_mito_share is set, but no gene's name starts with MT-. "
                "Use gene symbols, or remove the setting."
            )
        limit = settings.max_mito_share * cell_totals(counts)
        failures["max_mito_share"] = cell_totals(counts[:, mitochondrial]) > limit
    passes = np.ones(len(detected), bool)
    for name, fails in failures.items():
        log.info(f"{fails.sum():,} of {len(fails):,} cells fail {name} = {getattr(settings, name)}")
        passes &= ~fails
    return passes


def has_label(obs: pd.DataFrame, column: str, labels: list[str]) -> np.ndarray:
    """Which cells have one of `labels` in `column`. Labels are compared as text."""
    if column not in obs:
        raise InputError(f"the cells have no column '{column}'. {suggestion(column, obs.columns)}")
    known = obs[column].astype(object).dropna().map(_as_label)
    matches = np.zeros(len(obs), bool)
    matches[obs[column].notna().to_numpy()] = known.isin(labels).to_numpy()
    if absent := sorted(set(labels) - set(known)):
        problem = f"no cell has {listing(absent)} in column '{column}'. " + suggestion(
            absent[0], known.unique()
        )
        # One sample may well lack one of several cell types.
        if not matches.any():
            raise InputError(problem)
        log.warning(problem)
    return matches


def _as_label(value: object) -> str:
    # Cluster numbers become floats when a column has gaps, or comes from R.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


@takes(Subset)
def subset_cells(raw: AnnData, **settings: Any) -> AnnData:
    """A copy of `raw` with the cells that have a label, express a gene, or both.

    Subset before `preprocess`, so that the components describe the chosen cells.
    """
    subset = Subset.of(settings)
    keep = np.ones(raw.n_obs, bool)
    if subset.column:
        keep &= has_label(raw.obs, subset.column, subset.values)
    if subset.gene:
        if subset.gene not in raw.var_names:
            raise InputError(
                f"there is no gene '{subset.gene}'. {suggestion(subset.gene, raw.var_names)}"
            )
        counts = as_expression(raw.X)
        marker = counts[:, raw.var_names.get_loc(subset.gene)].toarray().ravel()
        keep &= marker * TARGET_TOTAL > np.expm1(subset.above) * cell_totals(counts)
    if not keep.any():
        raise InputError("no cell is in the subset. Lower `above`, or choose other labels.")
    log.info(f"The subset holds {keep.sum():,} of {raw.n_obs:,} cells")
    return raw[keep].copy()


def pool(samples: Mapping[str, AnnData]) -> AnnData:
    """Join samples' counts on the genes that they share.

    Cells are named `<barcode>:<sample>`; `obs["localgenes_sample"]` and
    `obs["localgenes_barcode"]` keep the two parts.
    """
    pooled = ad.concat(samples, label=SAMPLE_COLUMN, index_unique=":", merge="same")
    pooled.obs[BARCODE_COLUMN] = np.concatenate([sample.obs_names for sample in samples.values()])
    fewest = min(sample.n_vars for sample in samples.values())
    if pooled.n_vars < fewest / 2:
        raise InputError(
            f"the samples {listing(samples)} share only {pooled.n_vars:,} genes, of at least "
            f"{fewest:,} each. Give them the same kind of gene names, from one species."
        )
    log.info(
        f"Pooled {len(samples)} samples: {pooled.n_obs:,} cells, {pooled.n_vars:,} shared genes"
    )
    return pooled
