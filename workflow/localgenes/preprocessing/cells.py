"""Choosing cells: quality control, subsets, and pools of samples."""

import functools
import logging
from collections.abc import Mapping
from typing import Any

import anndata as ad
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.errors import InputError, listing, suggestion
from localgenes.io.stored import Kind, kind_of
from localgenes.io.text import is_missing
from localgenes.numerics.matrices import as_expression, as_sparse, cell_totals
from localgenes.preprocessing.normalize import log_normalize, without_log
from localgenes.settings import PreprocessSettings, Subset, takes

log = logging.getLogger(__name__)
MIN_CELLS = 20
_LABEL_COLUMNS = ("cell_type", "celltype", "CellType", "cell_ontology_class")
_FEWEST_DROPLETS, _FEWEST_REAL_CELLS, _GENES_IN_A_DROPLET = 1000, 50, 100
SAMPLE_COLUMN = "localgenes_sample"
BARCODE_COLUMN = "localgenes_barcode"
DONOR_COLUMN = "localgenes_donor"


def _passes_qc(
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


def usable_cells(
    matrix: sparse.csr_matrix, genes: pd.Index, kind: Kind, settings: PreprocessSettings
) -> np.ndarray:
    """Which cells pass QC. Refuses a matrix in which those are mostly empty droplets."""
    passes = _passes_qc(without_log(matrix) if kind is Kind.LOG else matrix, genes, settings)
    detected = np.sort(np.diff(matrix.indptr)[passes])
    if len(detected) >= _FEWEST_DROPLETS:
        typical, real = np.median(detected), detected[-_FEWEST_REAL_CELLS]
        if typical < min(_GENES_IN_A_DROPLET, real / 8):
            raise InputError(
                f"this looks like an unfiltered matrix: half of its {len(detected):,} barcodes have "
                f"{typical:.0f} genes or fewer, as empty droplets do. Use Cell Ranger's filtered matrix, "
                "or set `min_genes` under `preprocess` (200 is usual)."
            )
    if empty := np.count_nonzero(detected == 0):
        log.warning(f"{empty:,} cells have no counts. Set min_genes to drop them.")
    return passes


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


def donors_of(adata: AnnData) -> np.ndarray:
    """Each cell's donor. A sample that was given none is its own."""
    donors = np.asarray(adata.obs.get(DONOR_COLUMN, ""), str)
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


def in_subset(raw: AnnData, subset: Subset, *, may_be_empty: bool = False) -> np.ndarray:
    """Which cells are in `subset`. One sample of many may well have none."""
    keep = np.ones(raw.n_obs, bool)
    remedy = "Lower `above`."
    for column, wanted in [
        *([(subset.column, subset.values)] if subset.column else []),
        *subset.also.items(),
    ]:
        labels = labels_of(raw.obs, column)
        keep &= labels.isin(wanted).to_numpy()
        if absent := sorted(set(wanted) - set(labels)):
            nearest = suggestion(absent[0], labels.dropna().unique())
            remedy = f"No cell has {listing(absent)} in column '{column}'. {nearest}"
            log.warning(remedy)
    if subset.gene:
        if subset.gene not in raw.var_names:
            raise InputError(
                f"there is no gene '{subset.gene}'. {suggestion(subset.gene, raw.var_names)}"
            )
        values = as_expression(raw.X)
        expression = values if kind_of(values) is Kind.LOG else log_normalize(values)
        keep &= expression[:, raw.var_names.get_loc(subset.gene)].toarray().ravel() > subset.above
    if not (keep.any() or may_be_empty):
        raise InputError(f"no cell is in the subset. {remedy}")
    return keep


@takes(Subset)
def subset_cells(raw: AnnData, **settings: Any) -> AnnData:
    """A copy of `raw` with the cells that have a label, express a gene, or both.

    Subset before `preprocess`, so that the components describe the chosen cells.
    """
    keep = in_subset(raw, Subset.of(settings))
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
    labels = labels_of(raw.obs, column)
    return {label: raw[(labels == label).to_numpy()].copy() for label in labels.dropna().unique()}


def shared_genes(genes: Mapping[str, pd.Index]) -> pd.Index:
    """The genes that all the named samples or conditions have. Refuses a poor overlap."""
    shared = functools.reduce(pd.Index.intersection, genes.values())
    fewest = min(map(len, genes.values()))
    if len(shared) < fewest / 3:
        examples = {name: own.difference(shared)[-1:] for name, own in genes.items()}
        differences = "; ".join(
            f"'{name}' has {listing(own)}" for name, own in examples.items() if len(own)
        )
        raise InputError(
            f"{listing(genes)} share only {len(shared):,} genes, of at least {fewest:,} each "
            f"({differences}). Give them the same kind of gene names, from one species."
        )
    return shared


def require_one_scale(kinds: Mapping[str, Kind]) -> None:
    """Refuse to pool log-normalized samples with samples of counts."""
    logged = [name for name, kind in kinds.items() if kind is Kind.LOG]
    if 0 < len(logged) < len(kinds):
        raise InputError(
            f"{listing(logged)} have only log-normalized values, and cannot be pooled with samples "
            "of counts. Supply their counts."
        )


def pool(samples: Mapping[str, AnnData], donors: Mapping[str, Any] | None = None) -> AnnData:
    """Join samples' counts on the genes that they share.

    Cells are named `<barcode>:<sample>`; `obs["localgenes_sample"]` and
    `obs["localgenes_barcode"]` keep the two parts. `dicolo` takes the samples as replicates,
    and pairs them across conditions by `donors`, which gives each sample's donor.
    """
    shared_genes({name: sample.var_names for name, sample in samples.items()})
    require_one_scale(
        {name: kind_of(as_sparse(raw.X)) for name, raw in samples.items() if raw.n_obs}
    )
    pooled = ad.concat(samples, label=SAMPLE_COLUMN, index_unique=":", merge="same")
    for column in dict.fromkeys(name for raw in samples.values() for name in raw.obs):
        # A column that some samples lack, or hold as another type, is kept as labels.
        if column not in pooled.obs or pooled.obs[column].dtype == object:
            parts = (
                labels_of(raw.obs.reindex(columns=[column]), column) for raw in samples.values()
            )
            pooled.obs[column] = pd.Categorical(np.concatenate([p.to_numpy(object) for p in parts]))
    pooled.obs[BARCODE_COLUMN] = np.concatenate([sample.obs_names for sample in samples.values()])
    donor_of = {name: as_donor(None if donors is None else donors.get(name)) for name in samples}
    pooled.obs[DONOR_COLUMN] = pd.Categorical(pooled.obs[SAMPLE_COLUMN].astype(str).map(donor_of))
    log.info(
        f"Pooled {len(samples)} samples: {pooled.n_obs:,} cells, {pooled.n_vars:,} shared genes"
    )
    return pooled
