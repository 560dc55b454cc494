"""Gold standards for markers, and measures of a ranking."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse
from scipy.stats import rankdata

from localgenes.errors import InputError, listing
from localgenes.graph.metacells import membership
from localgenes.io.text import read_records
from localgenes.matrices import gene_sums
from localgenes.parallel import spans
from localgenes.preprocessing.normalize import counts_of


def auroc(scores: np.ndarray, positive: np.ndarray) -> float:
    """The chance that a positive outscores a negative. Ties count a half, and NaN ranks last."""
    ranks, count = rankdata(np.nan_to_num(scores, nan=-np.inf)), int(positive.sum())
    return float((ranks[positive].mean() - (count + 1) / 2) / (len(ranks) - count))


def type_means(matrix: sparse.csr_matrix, labels: pd.Series) -> np.ndarray:
    """Cell types by genes: the mean over each type's cells. Unlabelled cells are left out."""
    known = labels.notna().to_numpy()
    members = membership(pd.factorize(labels[known])[0])
    return (members @ matrix[known]).toarray() / np.diff(members.indptr)[:, None]


def fold_change_markers(adata: AnnData, labels: pd.Series, count: int = 100) -> pd.Index:
    """The genes with the largest gap between two cell types next to each other in log2(mean count + 1)."""
    levels = np.sort(np.log2(type_means(counts_of(adata), labels) + 1), axis=0)
    return adata.var_names[np.argsort(-np.diff(levels, axis=0).max(axis=0), kind="stable")[:count]]


def database_markers(
    path: str | Path, species: str, tissues: Iterable[str], genes: pd.Index
) -> pd.Index:
    """Those of `genes` that a table of known markers lists for the tissues, ignoring case."""
    table = pd.DataFrame(
        read_records(path, required=("species", "tissue", "gene")).values()
    ).dropna(subset="gene")
    wanted = [tissue.lower() for tissue in tissues]
    rows = table[
        (table["species"].str.lower() == species) & table["tissue"].str.lower().isin(wanted)
    ]
    found = genes[genes.str.upper().isin(rows["gene"].str.upper())]
    if not 0 < len(found) < len(genes):
        raise InputError(
            f"{path} lists {len(found)} of the {len(genes):,} scored genes for {species} {listing(wanted)}. "
            f"Its tissues are {listing(table['tissue'].dropna().unique(), 40)}."
        )
    return found


def morans_i(expression: sparse.csr_matrix, graph: sparse.csr_matrix) -> np.ndarray:
    """Each gene's autocorrelation on a symmetric graph, whose self-loops are ignored."""
    weights = (graph - sparse.diags(graph.diagonal())).tocsr()
    cells, degree, sums = graph.shape[0], weights @ np.ones(graph.shape[0]), gene_sums(expression)
    mean, variance = sums.mean_and_variance(cells)
    columns = expression.tocsc()
    blocks = (columns[:, span] for span in spans(columns.shape[1], 512))
    paired = np.concatenate(
        [np.ravel(block.multiply(weights @ block).sum(axis=0)) for block in blocks]
    )
    centred = paired - 2 * mean * (degree @ expression) + mean**2 * degree.sum()
    return cells * centred / (degree.sum() * (cells - 1) * np.maximum(variance, 1e-12))
