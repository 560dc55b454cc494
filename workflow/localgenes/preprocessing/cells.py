"""Choosing cells: quality control, labels and subsets."""

import logging
import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique
from scipy import sparse

from localgenes.errors import InputError, concerning, listing, suggestion
from localgenes.io import vendors
from localgenes.io.kinds import Kind, kind_of
from localgenes.io.text import is_missing
from localgenes.numerics.matrices import as_expression, cell_totals
from localgenes.preprocessing.normalize import log_normalize, without_log
from localgenes.settings import PreprocessSettings, Subset, takes

log = logging.getLogger(__name__)
MIN_CELLS = 20
_LABEL_COLUMNS = ("cell_type", "celltype", "CellType", "cell_ontology_class")
_FEWEST_DROPLETS, _FEWEST_REAL_CELLS, _GENES_IN_A_DROPLET = 1000, 50, 100
SAMPLE_COLUMN = "localgenes_sample"
BARCODE_COLUMN = "localgenes_barcode"
DONOR_COLUMN = "localgenes_donor"
_DEFAULT = Subset.model_construct()


def as_plain(raw: AnnData) -> AnnData:
    """`raw` in memory and with unique gene names, as `read` gives it. It is not changed."""
    if raw.isbacked:
        raw = raw.to_memory()
    if not raw.var_names.is_unique:
        log.info("Genes that repeat an earlier name get the suffixes -1, -2, ...")
        with warnings.catch_warnings(action="ignore"):  # about the same names
            raw = raw.copy()
        raw.var_names = make_index_unique(raw.var_names.astype(str))
    return raw


def _failures(
    counts: sparse.csr_matrix, genes: pd.Index, settings: PreprocessSettings
) -> dict[str, np.ndarray]:
    """For each limit, in words, the cells that are beyond it."""
    detected = np.diff(counts.indptr)
    failures = {"no counts": detected == 0}
    if settings.min_genes is not None:
        failures[f"fewer genes than `min_genes` ({settings.min_genes})"] = (
            detected < settings.min_genes
        )
    if settings.max_genes is not None:
        failures[f"more genes than `max_genes` ({settings.max_genes})"] = (
            detected > settings.max_genes
        )
    if settings.max_mito_share is not None:
        mitochondrial = np.asarray(genes.str.fullmatch(vendors.MITOCHONDRIAL, case=False), bool)
        if not mitochondrial.any():
            raise InputError(
                "max_mito_share is set, but no gene's name starts with MT- or mt:, as mitochondrial "
                f"genes' symbols do (the data have {listing(genes[:3])}). Supply symbols and those "
                "genes, or remove the setting."
            )
        limit = settings.max_mito_share * cell_totals(counts)
        reason = f"more mitochondrial counts than `max_mito_share` ({settings.max_mito_share})"
        failures[reason] = cell_totals(counts[:, mitochondrial]) > limit
    return failures


def usable_cells(
    matrix: sparse.csr_matrix, genes: pd.Index, kind: Kind, settings: PreprocessSettings
) -> tuple[np.ndarray, list[str]]:
    """Which cells pass QC, and a sentence on those that do not. Refuses a matrix of empty droplets."""
    needs_counts = kind is Kind.LOG and settings.max_mito_share is not None
    failures = _failures(without_log(matrix) if needs_counts else matrix, genes, settings)
    passes = ~np.any(list(failures.values()), axis=0)
    detected = np.sort(np.diff(matrix.indptr)[passes])
    if len(detected) >= _FEWEST_DROPLETS:
        typical, real = np.median(detected), detected[-_FEWEST_REAL_CELLS]
        if typical < min(_GENES_IN_A_DROPLET, real / 8):
            raise InputError(
                f"this looks like an unfiltered matrix: half of its {len(detected):,} barcodes have "
                f"{typical:.0f} genes or fewer, as empty droplets do. Use Cell Ranger's filtered matrix, "
                "or set `min_genes` under `preprocess` (200 is usual)."
            )
    reasons = ", ".join(f"{own.sum():,} have {why}" for why, own in failures.items() if own.any())
    note = f"{np.sum(~passes):,} of {len(passes):,} cells are left out: {reasons}."
    return passes, [note] if reasons else []


def require_cells(passes: np.ndarray) -> None:
    """Refuse a set of cells of which too few pass QC to build a graph."""
    if passes.sum() < MIN_CELLS:
        remedy = "Supply a larger sample." if passes.all() else "Loosen the QC limits."
        raise InputError(
            f"too few cells: {passes.sum()} of {len(passes):,} are usable, and at least {MIN_CELLS} "
            f"are needed. {remedy}"
        )


def labels_of(obs: pd.DataFrame, column: str) -> pd.Series:
    """A column of the cells' metadata as text; missing values stay missing."""
    if column not in obs:
        raise InputError(f"the cells have no column '{column}'. {suggestion(column, obs.columns)}")
    return obs[column].astype(object).map(as_label, na_action="ignore")


def samples_of(adata: AnnData) -> np.ndarray:
    """Each cell's sample, as `pool` named it. Cells that were not pooled are one sample."""
    return np.broadcast_to(np.asarray(adata.obs.get(SAMPLE_COLUMN, "sample"), str), adata.n_obs)


def known_donors(adata: AnnData) -> np.ndarray:
    """Each cell's donor, or the empty name where it has none."""
    if DONOR_COLUMN not in adata.obs:
        return np.full(adata.n_obs, "")
    codes, donors = pd.factorize(adata.obs[DONOR_COLUMN])
    return np.array([*map(as_donor, donors), ""])[codes]


def donors_of(adata: AnnData) -> np.ndarray:
    """Each cell's donor. A sample that was given none is its own."""
    donors = known_donors(adata)
    return np.where(donors != "", donors, samples_of(adata))


def cell_types(obs: pd.DataFrame, column: str | None) -> pd.Series:
    """The labels in `column`, or by default in a usual column of cell types; all missing if none."""
    column = column or next((name for name in _LABEL_COLUMNS if name in obs), None)
    return labels_of(obs, column) if column else pd.Series(None, obs.index, object)


def as_label(value: object) -> str:
    """A value of metadata as text."""
    # Cluster numbers become floats when a column has gaps, or comes from R.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def as_donor(value: object) -> str:
    """A donor's name; empty if it is missing, so that unknown donors are not taken for one."""
    return "" if value is None or is_missing(as_label(value)) else as_label(value)


def require_labels(subset: Subset, known: Mapping[str, Collection[str]]) -> None:
    """Refuse a subset with a label that is not among the `known` ones of its column."""
    for column, wanted in subset.labels():
        if column in known and (absent := [name for name in wanted if name not in known[column]]):
            raise InputError(
                f"no cell has {listing(absent)} in column '{column}'. "
                f"{suggestion(absent[0], sorted(known[column]))}"
            )


def labels_for(obs: pd.DataFrame, subset: Subset) -> dict[str, set[str]]:
    """The labels that the cells have in those of a subset's columns that they have."""
    return {name: set(labels_of(obs, name).dropna()) for name, _ in subset.labels() if name in obs}


def in_subset(raw: AnnData, subset: Subset, *, may_be_empty: bool = False) -> np.ndarray:
    """Which cells are in `subset`. One sample of many may well lack a label, or have no cell."""
    keep = np.ones(raw.n_obs, bool)
    for column, wanted in subset.labels():
        keep &= labels_of(raw.obs, column).isin(wanted).to_numpy()
    if subset.gene:
        if subset.gene not in raw.var_names:
            raise InputError(
                f"there is no gene '{subset.gene}'. {suggestion(subset.gene, raw.var_names)}"
            )
        values = as_expression(raw.X)
        expression = values if kind_of(values, raw.obs) is Kind.LOG else log_normalize(values)
        keep &= expression[:, raw.var_names.get_loc(subset.gene)].toarray().ravel() > subset.above
    if not (keep.any() or may_be_empty):
        with concerning("no cell is in the subset"):
            require_labels(subset, labels_for(raw.obs, subset))
        remedy = "Lower `above`." if subset.gene else "No cell has all of its labels at once."
        raise InputError(f"no cell is in the subset. {remedy}")
    return keep


@takes(Subset)
def subset_cells(
    raw: AnnData,
    *,
    column: str | None = None,
    values: str | Sequence[Any] = (),
    also: Mapping[str, Any] | None = None,
    gene: str | None = None,
    above: float = _DEFAULT.above,
) -> AnnData:
    """A copy of `raw` with the cells that have a label, express a gene, or both.

    Subset before `preprocess`, so that the components describe the chosen cells.
    """
    raw, subset = as_plain(raw), Subset.among(locals())
    require_labels(subset, labels_for(raw.obs, subset))
    keep = in_subset(raw, subset)
    log.info(f"The subset holds {keep.sum():,} of {raw.n_obs:,} cells")
    return raw[keep].copy()


def cells_of_sample(raw: AnnData, split: dict | None, subset: dict | None) -> AnnData:
    """A sample's cells out of its file. In a file of many, its subset may leave it none."""
    if split:
        raw = raw[in_subset(raw, Subset.of(split))]
    if subset:
        raw = raw[in_subset(raw, Subset.of(subset), may_be_empty=bool(split))]
    return raw.copy() if raw.is_view else raw


def split(raw: AnnData, column: str) -> dict[str, AnnData]:
    """The samples of a file that holds many, by their label in `column`."""
    raw, labels = as_plain(raw), labels_of(raw.obs, column)
    if unlabelled := labels.isna().sum():
        log.warning(f"{unlabelled:,} of {raw.n_obs:,} cells have no '{column}', and are left out")
    return {label: raw[(labels == label).to_numpy()].copy() for label in labels.dropna().unique()}
