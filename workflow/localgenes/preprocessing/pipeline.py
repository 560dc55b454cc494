"""The whole of preprocessing, in one call."""

import logging
from typing import Literal

import numpy as np
from anndata import AnnData
from anndata.utils import make_index_unique

from localgenes.errors import InputError, listing
from localgenes.io.choose import choose_matrix
from localgenes.io.features import are_transposed
from localgenes.io.kinds import Kind
from localgenes.io.spatial import off_tissue
from localgenes.io.stored import Stored
from localgenes.numerics.knee import knee_index
from localgenes.numerics.slices import some_genes
from localgenes.preprocessing.cells import as_plain, require_cells, usable_cells
from localgenes.preprocessing.normalize import DEPTH_COLUMN, log_normalize, without_log
from localgenes.preprocessing.pca import principal_components
from localgenes.preprocessing.scores import cycle_phases
from localgenes.preprocessing.unlisted import Unlisted
from localgenes.preprocessing.variable import most_variable, standardized_variance
from localgenes.settings import PreprocessSettings, takes

log = logging.getLogger(__name__)
_ELBOW_CANDIDATES = 50
_FINGERPRINT = "localgenes_pca_lengths"
_DEFAULT = PreprocessSettings.model_construct()


def has_our_components(adata: AnnData) -> bool:
    """Whether `obsm["X_pca"]` is still the one that `preprocess` made, or its first columns."""
    if _FINGERPRINT not in adata.uns or "X_pca" not in adata.obsm:
        return False
    lengths = np.linalg.norm(adata.obsm["X_pca"], axis=0)
    stored = adata.uns[_FINGERPRINT][: len(lengths)]
    return len(stored) == len(lengths) and np.allclose(stored, lengths, rtol=1e-9)


@takes(PreprocessSettings)
def preprocess(
    raw: AnnData,
    *,
    copy: bool = True,
    seed: int = 0,
    threads: int | None = None,
    min_genes: int | None = None,
    max_genes: int | None = None,
    max_mito_share: float | None = None,
    variable_genes: int = _DEFAULT.variable_genes,
    pcs: int | Literal["elbow"] = _DEFAULT.pcs,
    regress_cell_cycle: bool = _DEFAULT.regress_cell_cycle,
) -> AnnData:
    """Normalize counts, find variable genes and compute principal components.

        X[cell, gene] = log(1 + 10,000 * count / total count of the cell)

    Parameters
    ----------
    raw : AnnData, shape (n_cells, n_genes)
        As `read` returns. It is not changed. The counts are found in `X`, a
        layer or `raw`; log-normalized values without counts are used as they are. Features that
        are not genes, cells with no counts and spots off the tissue are left out.
    copy
        With False, the result shares arrays with `raw` and between its two matrices, which takes
        half the memory. Then change none of them in place.
    threads
        How many threads to use; by default, all cores.

    Returns
    -------
    A new AnnData with sparse log-normalized `X`, `layers["counts"]`, `obsm["X_pca"]`,
    `var["variance_standardized"]`, `var["highly_variable"]` and `uns["pca"]["variance"]`.
    Metadata, embeddings and graphs carry over; an existing `X_pca` becomes `X_pca_input`.

    References
    ----------
    Stuart et al. (2019). Cell. doi:10.1016/j.cell.2019.05.031
    """
    options = PreprocessSettings.among(locals())
    raw = as_plain(raw)
    if are_transposed(raw.obs_names, raw.var_names):
        raise InputError(
            f"the data are transposed: the cells are called {listing(raw.obs_names[:3])}. "
            "Give adata.T, which is cells by genes."
        )
    chosen = choose_matrix(Stored.of(raw))
    var = chosen.var.set_axis(make_index_unique(chosen.var.index.astype(str)))
    logged = chosen.kind is Kind.LOG
    keep, notes = usable_cells(chosen.matrix, var.index, chosen.kind, options)
    if (outside := off_tissue(raw.obs)).any():
        keep &= ~outside
        notes.append(f"{outside.sum():,} spots are off the tissue, and are left out.")
    for note in chosen.notes + notes:
        log.info(note)
    require_cells(keep)
    values = chosen.matrix[keep] if copy or not keep.all() else chosen.matrix
    if logged:
        log.info("The values are already log-normalized, and are used as they are")
    counts = without_log(values) if logged else values
    unlisted = Unlisted.of(var, raw.obs[keep])
    depth = np.diff(values.indptr) if logged else unlisted.totals(counts, threads)
    expression = values if logged else log_normalize(counts, threads, depth)
    if copy and not logged:
        expression.indices, expression.indptr = counts.indices.copy(), counts.indptr.copy()
    variance = standardized_variance(counts, threads)
    # A gene that some files lack would set their samples apart on the graph.
    fit = ~unlisted.matters(counts)
    variable = np.sort(most_variable(variance * fit, options.variable_genes))
    wanted = _ELBOW_CANDIDATES if options.pcs == "elbow" else options.pcs
    cycle = None
    if options.regress_cell_cycle:
        cycle = cycle_phases(expression, var.index, seed)[["S_score", "G2M_score"]].to_numpy()
    pca = principal_components(
        some_genes(expression, variable, threads), wanted, covariates=cycle, threads=threads
    )
    kept = max(2, knee_index(pca.deviations) + 1) if options.pcs == "elbow" else wanted

    embeddings = {key: value[keep] for key, value in raw.obsm.items()}
    if "X_pca" in embeddings:
        embeddings.setdefault("X_pca_input", embeddings["X_pca"])
    adata = AnnData(
        expression,
        obs=raw.obs[keep].copy(),
        var=var.assign(
            variance_standardized=variance,
            highly_variable=np.isin(np.arange(len(variance)), variable),
        ),
        layers={} if logged else {"counts": counts},
        obsm={**embeddings, "X_pca": np.ascontiguousarray(pca.coordinates[:, :kept])},
        obsp={key: value[keep][:, keep] for key, value in raw.obsp.items()},
        uns={
            "pca": {"variance": pca.deviations**2},
            _FINGERPRINT: np.linalg.norm(pca.coordinates, axis=0),
        },
    )
    # Kept by cell, so that it outlives a subset of the genes.
    adata.obs[DEPTH_COLUMN] = depth
    log.info(
        f"{adata.n_obs:,} cells, {adata.n_vars:,} genes, {len(variable):,} variable genes, "
        f"{adata.obsm['X_pca'].shape[1]} principal components"
    )
    return adata
