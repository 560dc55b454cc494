"""Measures of a ranking of genes."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse
from scipy.stats import rankdata

from localgenes.graph.metacells import membership
from localgenes.graph.neighbors import nearest_neighbors
from localgenes.numerics.matrices import as_expression, gene_sums
from localgenes.numerics.threads import spans
from localgenes.preprocessing.normalize import counts_of
from localgenes.preprocessing.pca import principal_components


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


def normalized_auprc(scores: np.ndarray, positive: np.ndarray) -> float:
    """The area under the precision-recall curve, from 0 for chance to 1.

    Between thresholds, false positives grow linearly with true ones, as in PRROC's integral.
    """
    level = np.unique(-scores, return_inverse=True)[1]
    true, false = (np.bincount(level, side) for side in (positive, ~positive))
    true_before, false_before = (np.cumsum(count) - count for count in (true, false))
    rises = true > 0
    gained, start, called = true[rises], true_before[rises], (true_before + false_before)[rises]
    slope = 1 + false[rises] / gained
    growth = np.log1p(
        np.divide(slope * gained, called, out=np.zeros(len(called)), where=called > 0)
    )
    area = ((gained + (start - called / slope) * growth) / slope).sum() / positive.sum()
    return float((area - positive.mean()) / (1 - positive.mean()))


def ranks_of(keys: pd.Series | pd.DataFrame, genes: pd.Index) -> pd.Series:
    """Each gene's rank, from 1 for the highest; a later column breaks ties. Missing genes are last."""
    table = pd.DataFrame(keys).reindex(genes).astype(float)
    table = table[table.iloc[:, 0].notna()].fillna(-np.inf)
    level = np.unique(-table.to_numpy(), axis=0, return_inverse=True)[1]
    return pd.Series(rankdata(level.ravel()), table.index).reindex(genes, fill_value=len(genes))


def best(ranks: pd.Series, count: int) -> pd.Index:
    """The first `count` of the genes that were ranked. Ties are broken at random."""
    ranked = ranks[ranks < len(ranks)].sample(frac=1, random_state=0)
    return ranked.sort_values(kind="stable").index[:count]


def overlap(first: pd.Index, second: pd.Index) -> float:
    """The Jaccard index of two sets of genes."""
    return len(first.intersection(second)) / max(len(first.union(second)), 1)


def concordance(first: pd.Series, second: pd.Series) -> float:
    """The Pearson correlation of two rankings' logarithms."""
    return float(np.log10(first).corr(np.log10(second)))


def specificity(adata: AnnData, labels: pd.Series, genes: pd.Index) -> float:
    """The mean over `genes` of tau: the highest cell type's mean over the sum of all types'."""
    means = type_means(as_expression(adata[:, genes].X), labels)
    return float(np.mean(means.max(axis=0) / means.sum(axis=0)))


def density_index(expression: sparse.csr_matrix, threads: int | None = None) -> tuple[float, float]:
    """How clumped the cells are on some genes, and the share of cells that detect none of them."""
    kept = np.diff(expression.indptr) > 0
    points, deviations, _ = principal_components(expression[kept], 20, threads=threads)
    near = nearest_neighbors(points, 10, threads=threads).distance.mean()
    return float(np.linalg.norm(deviations) / near), float(1 - kept.mean())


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
