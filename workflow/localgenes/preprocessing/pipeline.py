"""The whole of preprocessing, in one call."""

import logging
from typing import Any

import numpy as np
from anndata import AnnData

from localgenes.errors import InputError
from localgenes.knee import knee_index
from localgenes.matrices import as_expression
from localgenes.preprocessing.cells import passes_qc
from localgenes.preprocessing.normalize import log_normalize
from localgenes.preprocessing.pca import principal_components
from localgenes.preprocessing.variable import most_variable, standardized_variance
from localgenes.settings import PreprocessSettings, takes

log = logging.getLogger(__name__)
MIN_CELLS = 20
_ELBOW_CANDIDATES = 50


@takes(PreprocessSettings)
def preprocess(raw: AnnData, *, threads: int | None = None, **settings: Any) -> AnnData:
    """Normalize counts, find variable genes and compute principal components.

    Parameters
    ----------
    raw
        Cells by genes, with counts in `X`, as `read` returns. It is not changed.
    threads
        How many threads to use; by default, all cores.

    Returns
    -------
    A new AnnData with sparse log-normalized `X`, `layers["counts"]`, `obsm["X_pca"]`,
    `var["variance_standardized"]`, `var["highly_variable"]` and `uns["pca"]["variance"]`.
    Metadata, embeddings and graphs carry over; an existing `X_pca` becomes `X_pca_input`.
    """
    options = PreprocessSettings.of(settings)
    counts = as_expression(raw.X)
    keep = passes_qc(counts, raw.var_names, options)
    if keep.sum() < MIN_CELLS:
        remedy = "Supply a larger sample." if keep.all() else "Loosen the QC limits."
        raise InputError(
            f"too few cells: {keep.sum()} of {raw.n_obs:,} are usable, and at least {MIN_CELLS} "
            f"are needed. {remedy}"
        )
    counts = counts[keep]
    if empty := np.count_nonzero(np.diff(counts.indptr) == 0):
        log.warning(f"{empty:,} cells have no counts. Set min_genes to drop them.")

    expression = log_normalize(counts, threads)
    variance = standardized_variance(counts)
    variable = np.sort(most_variable(variance, options.variable_genes))
    wanted = _ELBOW_CANDIDATES if options.pcs == "elbow" else options.pcs
    pca = principal_components(expression[:, variable], wanted, threads=threads)
    kept = max(2, knee_index(pca.deviations) + 1) if options.pcs == "elbow" else wanted

    embeddings = {key: value[keep] for key, value in raw.obsm.items()}
    if "X_pca" in embeddings:
        embeddings.setdefault("X_pca_input", embeddings["X_pca"])
    adata = AnnData(
        expression.copy(),
        obs=raw.obs[keep].copy(),
        var=raw.var.assign(
            variance_standardized=variance,
            highly_variable=np.isin(np.arange(raw.n_vars), variable),
        ),
        layers={"counts": counts},
        obsm={**embeddings, "X_pca": np.ascontiguousarray(pca.coordinates[:, :kept])},
        obsp={key: value[keep][:, keep] for key, value in raw.obsp.items()},
        uns={"pca": {"variance": pca.deviations**2}},
    )
    log.info(
        f"{adata.n_obs:,} cells, {adata.n_vars:,} genes, {len(variable):,} variable genes, "
        f"{adata.obsm['X_pca'].shape[1]} principal components"
    )
    return adata
