"""Modules compared with cell types, with each other and across samples, with no integration."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike
from scipy import sparse

from localgenes.errors import InputError, listing
from localgenes.graph.build import cell_graph
from localgenes.modules.activity import ACTIVE, GeneSets, gene_sets_of, matched_sets
from localgenes.modules.find import jaccard_index
from localgenes.numerics.matrices import as_expression, with_values
from localgenes.numerics.threads import serial_blas
from localgenes.preprocessing.normalize import expression_of

SPECIFIC = 0.4  # the LMD paper's Jaccard index for a module of one cell type
_FEWEST_ACTIVE_CELLS = 5
_STEPS = 200
_LEAST = {"neighbor_agreement": 0.5, "detection": 0.15, "fold": 2.0}


@serial_blas
def match_activities(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """The Jaccard index of each column of `first` with each of `second`, on the same cells."""
    if not second.index.equals(first.index):
        if not (second.index.is_unique and first.index.isin(second.index).all()):
            raise InputError(
                f"the tables are not of the same cells: one has {listing(first.index[:2])}, and the "
                f"other {listing(second.index[:2])}. Give each cell one row in both."
            )
        second = second.loc[first.index]
    one, other = (table.fillna(0).to_numpy(float) for table in (first, second))
    index = jaccard_index(one.T @ other, (one**2).sum(axis=0), (other**2).sum(axis=0))
    return pd.DataFrame(index, first.columns, second.columns)


def module_cell_types(activity: pd.DataFrame, labels: ArrayLike) -> pd.DataFrame:
    """For each module and label: the `jaccard` index of their cells, and whether it is `specific`."""
    if not isinstance(labels, pd.Series):
        if np.shape(labels) != (len(activity),):
            raise InputError(f"`labels` must have a label for each of the {len(activity):,} cells.")
        labels = pd.Series(np.asarray(labels, object), activity.index)
    types = pd.get_dummies(labels).rename_axis(columns="label")
    table = (
        match_activities(activity.rename_axis(columns="module"), types)
        .stack()
        .rename("jaccard")
        .reset_index()
    )
    return table.assign(specific=table["jaccard"] > SPECIFIC)


def _neighbor_agreement(activity: np.ndarray, graph: sparse.csr_matrix) -> np.ndarray:
    """Each column's correlation with its mean over each cell's neighbours."""
    others = graph - sparse.diags(graph.diagonal())
    nearby = others @ activity / np.asarray(others.sum(axis=1))
    own, nearby = activity - activity.mean(axis=0), nearby - nearby.mean(axis=0)
    scale = np.sqrt((own**2).sum(axis=0) * (nearby**2).sum(axis=0))
    return np.divide((own * nearby).sum(axis=0), scale, out=np.zeros_like(scale), where=scale > 0)


def _members(adata: AnnData, sets: Mapping[Hashable, list[str]]) -> sparse.csr_matrix:
    """Modules by genes: 1 where the gene is in the module."""
    rows = [adata.var_names.isin(genes) for genes in sets.values()]
    return sparse.csr_matrix(np.array(rows, np.float32).reshape(-1, adata.n_vars))


def _mean_expression(adata: AnnData, members: sparse.csr_matrix) -> np.ndarray:
    return (as_expression(adata.X) @ members.T).toarray() / np.maximum(np.diff(members.indptr), 1)


def module_percentiles(adata: AnnData, modules: pd.DataFrame | GeneSets) -> pd.DataFrame:
    """Modules by the middles of 200 equal parts of the cells, sorted by the genes' mean expression."""
    sets, steps = matched_sets(modules, adata.var_names), (np.arange(_STEPS) + 0.5) * 100 / _STEPS
    means = np.sort(_mean_expression(adata, _members(adata, sets)), axis=0)
    values = means[(steps / 100 * len(means)).astype(int)].T
    return pd.DataFrame(values, pd.Index(list(sets), name="module"), steps)


def locate_modules(
    adata: AnnData,
    modules: pd.DataFrame | GeneSets,
    activity: pd.DataFrame,
    graph: sparse.csr_matrix | None = None,
) -> pd.DataFrame:
    """Whether each module is localized in a sample, given its `module_activity` there.

    Some cells always have the most of a module, so activity alone cannot say that it is
    present. It is `localized` if at least 5 cells are active, they are each other's
    neighbours (`neighbor_agreement`), and they detect enough of its genes (`detection`),
    and more of them than other cells of their depth do (`fold`). `threshold` is halfway between
    the genes' mean expression in the active cells and in the rest.
    """
    sets = matched_sets(modules, adata.var_names)
    values = activity[list(sets)].fillna(0).to_numpy(float)
    active = values > ACTIVE
    expression = expression_of(adata)
    members = _members(adata, sets)
    found = np.diff(members.indptr)
    detected = with_values(expression, np.ones(expression.nnz, np.float32))
    hits, breadth = (detected @ members.T).toarray(), np.diff(expression.indptr)[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        inside, outside = ((hits * cells).sum(axis=0) for cells in (active, ~active))
        means = _mean_expression(adata, members)
        on, off = ((means * cells).sum(axis=0) / cells.sum(axis=0) for cells in (active, ~active))
        detection = inside / (found * active.sum(axis=0))
        # Relative to all that the cells detect, or deep cells would pass for a population.
        fold = (
            inside
            / (breadth * active).sum(axis=0)
            / ((outside + 1) / (breadth * ~active).sum(axis=0))
        )
    table = pd.DataFrame(
        {
            "genes_found": found,
            "active_share": active.mean(axis=0),
            "neighbor_agreement": _neighbor_agreement(
                values, cell_graph(adata) if graph is None else graph
            ),
            "detection": detection,
            "fold": fold,
            "threshold": (on + off) / 2,
        },
        pd.Index(list(sets), name="module"),
    )
    table["localized"] = (active.sum(axis=0) >= _FEWEST_ACTIVE_CELLS) & table[list(_LEAST)].ge(
        _LEAST
    ).all(axis=1)
    return table


def catalogue(modules: Mapping[str, pd.DataFrame | GeneSets]) -> dict[str, list[str]]:
    """Several sources' modules in one mapping, each named `<source>:<module>`."""
    return {
        f"{source}:{name}": genes
        for source, own in modules.items()
        for name, genes in gene_sets_of(own).items()
    }


def best_matches(activity: pd.DataFrame, own: list[str]) -> pd.DataFrame:
    """For each column of `activity` not in `own`, the most similar of those that are."""
    index = match_activities(activity, activity[own]).drop(index=own)
    index = index[index.max(axis=1) > 0]
    return pd.DataFrame(
        {"match": index.idxmax(axis=1) if own else [], "jaccard": index.max(axis=1)}
    )
