"""Several samples as one set of cells."""

import logging
from collections.abc import Mapping
from typing import Any

import anndata as ad
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.errors import InputError, listing, suggestion
from localgenes.io.kinds import LINEAR_TOTAL_COLUMN, Kind, kind_of
from localgenes.io.spelling import respellings
from localgenes.numerics.matrices import as_sparse
from localgenes.preprocessing.cells import (
    BARCODE_COLUMN,
    DONOR_COLUMN,
    SAMPLE_COLUMN,
    as_donor,
    as_plain,
    labels_of,
)
from localgenes.preprocessing.unlisted import UNLISTED_COLUMN, Unlisted, noted_as_unlisted

log = logging.getLogger(__name__)


def in_one_spelling(genes: Mapping[str, pd.Index]) -> dict[str, pd.Index]:
    """Each sample's genes, with names that R or a spreadsheet mangled as the others have them."""
    right = respellings(genes)
    return {
        name: pd.Index([right.get(gene, gene) for gene in own]) if right else own
        for name, own in genes.items()
    }


def united_genes(genes: Mapping[str, pd.Index]) -> pd.Index:
    """The genes that any of the named samples or conditions has. Refuses a poor overlap."""
    genes = in_one_spelling(genes)
    fullest = max(genes, key=lambda name: len(genes[name]))
    for name, own in genes.items():
        if (shared := own.isin(genes[fullest]).sum()) < len(own) / 3:
            raise InputError(
                f"{listing([fullest, name])} share only {shared:,} genes, of at least {len(own):,} each "
                f"('{fullest}' has {listing(genes[fullest].difference(own)[-1:])}; '{name}' has "
                f"{listing(own.difference(genes[fullest])[-1:])}). "
                "Give them the same kind of gene names, from one species."
            )
    first, *rest = genes.values()
    return first.append(rest).unique()


def require_one_scale(kinds: Mapping[str, Kind]) -> None:
    """Refuse to pool log-normalized samples with samples of counts."""
    logged = [name for name, kind in kinds.items() if kind is Kind.LOG]
    if 0 < len(logged) < len(kinds):
        raise InputError(
            f"{listing(logged)} have only log-normalized values, and cannot be pooled with samples "
            "of counts. Supply their counts."
        )


def _widened(raw: AnnData, own: pd.Index, var: pd.DataFrame) -> AnnData:
    """A sample with all genes of `var`. `own` names its genes as `var` does."""
    columns = var.index.get_indexer(own).astype(np.int32)

    def spread(values: Any) -> sparse.csr_matrix:
        matrix = as_sparse(values)
        parts = matrix.data, columns[matrix.indices], matrix.indptr
        return as_sparse(sparse.csr_matrix(parts, (raw.n_obs, len(var))))

    layers = {name: spread(values) for name, values in raw.layers.items() if name}
    wide = AnnData(spread(raw.X), raw.obs, var, obsm=dict(raw.obsm), layers=layers)
    if raw.raw is not None:
        wide.raw = raw.raw.to_adata()
    return wide


def _on_all_genes(samples: Mapping[str, AnnData]) -> Mapping[str, AnnData]:
    """The samples with one list of genes, which notes the samples that lacked each."""
    names = {name: raw.var_names for name, raw in samples.items()}
    genes, names = united_genes(names), in_one_spelling(names)
    # A sample that was cut out of an earlier pool still lacks what it lacked then.
    listed = {
        name: names[name][~Unlisted.of(raw.var, raw.obs).absent.any(axis=0)] if raw.n_obs else genes
        for name, raw in samples.items()
    }
    absent = pd.DataFrame({str(name): ~genes.isin(own) for name, own in listed.items()})
    if not absent.any(axis=None) and all(raw.var_names.equals(genes) for raw in samples.values()):
        return samples
    stacked = pd.concat(
        [raw.var.set_axis(names[name]) for name, raw in samples.items()], join="inner"
    )
    var = stacked[~stacked.index.duplicated()]
    var = var[[name for name in var if stacked[name].equals(var[name].reindex(stacked.index))]]
    if absent.any(axis=None):
        var = var.assign(**{UNLISTED_COLUMN: noted_as_unlisted(absent)})
        log.info(f"{absent.any(axis=1).sum():,} genes are not listed by every sample")
    return {name: _widened(raw, names[name], var) for name, raw in samples.items()}


def _donors(samples: Mapping[str, AnnData], donors: Any) -> dict[str, str]:
    names = list(map(str, samples))
    if not (donors is None or hasattr(donors, "items")):
        raise InputError("`donors` must give each sample's donor by its name. Use a dict.")
    given: dict[str, str] = {}
    for sample, donor in () if donors is None else donors.items():
        if str(sample) not in names:
            raise InputError(
                f"`donors` names '{sample}', which is not a sample. {suggestion(str(sample), names)}"
            )
        if given.setdefault(str(sample), as_donor(donor)) != as_donor(donor):
            raise InputError(f"`donors` gives '{sample}' two donors. Give it one.")
    return dict.fromkeys(names, "") | given


def pool(
    samples: Mapping[str, AnnData], donors: Mapping[str, Any] | pd.Series | None = None
) -> AnnData:
    """Join samples' counts, with every gene that any of them has.

    Cells are named `<barcode>:<sample>`; `obs["localgenes_sample"]` and
    `obs["localgenes_barcode"]` keep the two parts. `dicolo` takes the samples as replicates,
    and pairs them across conditions by `donors`, which gives each sample's donor.
    `var["localgenes_unlisted_in"]` names the samples that lack a gene; their zeros are not
    taken as evidence.
    """
    donor_of = _donors(samples, donors)
    samples = {str(name): as_plain(raw) for name, raw in samples.items()}
    require_one_scale(
        {name: kind_of(as_sparse(raw.X), raw.obs) for name, raw in samples.items() if raw.n_obs}
    )
    pooled = ad.concat(_on_all_genes(samples), label=SAMPLE_COLUMN, index_unique=":", merge="same")
    for column in dict.fromkeys(name for raw in samples.values() for name in raw.obs):
        # A column that some samples lack, or hold as another type, is kept as labels.
        if column not in pooled.obs or pooled.obs[column].dtype == object:
            parts = [raw.obs.reindex(columns=[column]) for raw in samples.values()]
            if column == LINEAR_TOTAL_COLUMN:
                pooled.obs[column] = np.concatenate([own[column] for own in parts])
            else:
                labels = [labels_of(own, column).to_numpy(object) for own in parts]
                pooled.obs[column] = pd.Categorical(np.concatenate(labels))
    pooled.obs[BARCODE_COLUMN] = np.concatenate([sample.obs_names for sample in samples.values()])
    pooled.obs[DONOR_COLUMN] = pd.Categorical(pooled.obs[SAMPLE_COLUMN].astype(str).map(donor_of))
    log.info(f"Pooled {len(samples)} samples: {pooled.n_obs:,} cells, {pooled.n_vars:,} genes")
    return pooled
