"""Which genes are scored, which may enter a module, and why the others are not."""

import logging

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.errors import InputError
from localgenes.markers.flags import is_ribosomal_or_mitochondrial
from localgenes.numerics.matrices import as_expression, gene_sums
from localgenes.numerics.multiple_testing import SIGNIFICANT
from localgenes.numerics.slices import gene_columns
from localgenes.numerics.threads import in_threads, spans
from localgenes.preprocessing.unlisted import Unlisted
from localgenes.settings import LmdSettings

log = logging.getLogger(__name__)
COMMON = 0.5  # the paper scores only genes in a smaller share of the cells
# Ribosomal genes, B2M and MALAT1 differ 2 to 8 times within blood or skin; Krt10 and Ins2, over 20.
_LEAST_FOLD = 10


def _bounds(
    detected: np.ndarray, cells: int, options: LmdSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Which genes are in enough cells, and which in few enough."""
    below = np.less_equal if options.include_bounds else np.less
    enough = below(options.min_cells, detected) & (detected > 0)
    return enough, below(detected, options.max_share * cells) | (options.max_share == 1)


def scored_genes(detected: np.ndarray, cells: int, options: LmdSettings) -> np.ndarray:
    """The positions of the genes within the limits of detection."""
    genes = np.flatnonzero(np.logical_and(*_bounds(detected, cells, options)))
    log.info(f"Scoring {len(genes):,} of {len(detected):,} genes, by the cells that detect them")
    if len(genes) == 0:
        raise InputError(
            f"too few cells or genes: no gene is detected in more than {options.min_cells} and "
            f"at most {options.max_share:.0%} of the {cells:,} cells. "
            "Supply more cells, lower `min_cells` or raise `max_share`."
        )
    return genes


def unscored_genes(adata: AnnData, markers: pd.DataFrame) -> pd.DataFrame:
    """The genes of `adata` that are not in `markers`, the table from `lmd`.

    Returns
    -------
    By gene: the `n_cells` that detect it, and the `reason` that it has no score.
    """
    expression, unscored = as_expression(adata.X), ~adata.var_names.isin(markers.index)
    left_out = pd.Series(gene_sums(expression).detected, adata.var_names.rename("gene"))[unscored]
    in_doubt = Unlisted.of(adata.var, adata.obs).in_doubt(expression)[unscored]
    reason = np.select(
        [left_out == 0, in_doubt, left_out > markers["n_cells"].max()],
        [
            "not detected",
            "not listed in many samples' files",
            "detected in too many cells (max_share)",
        ],
        "detected in too few cells (min_cells)",
    )
    return pd.DataFrame({"n_cells": left_out, "reason": reason})


def is_housekeeping(
    expression: sparse.csr_matrix,
    genes: np.ndarray,
    names: pd.Index,
    detected: np.ndarray,
    graph: sparse.csr_matrix,
    threads: int | None,
) -> np.ndarray:
    """Which of `genes` are in most cells, and at much the same level all over the graph.

    Common ribosomal and mitochondrial genes always are: cells that make much else have little of them.
    """
    common = np.flatnonzero(detected[genes] >= COMMON * expression.shape[0])
    step = (sparse.diags(1 / np.ravel(graph.sum(axis=1))) @ graph).astype(np.float32)
    columns = gene_columns(expression, genes[common], threads)

    def even(span: slice) -> np.ndarray:
        nearby = step @ (step @ np.expm1(columns[:, span].toarray(order="C")))
        low, high = np.quantile(nearby, [0.1, 0.99], axis=0)
        return high < _LEAST_FOLD * low

    flags = np.zeros(len(genes), bool)
    flags[common] = np.concatenate([flags[:0], *in_threads(even, spans(len(common), 32), threads)])
    flags[common] |= is_ribosomal_or_mitochondrial(names[genes[common]])
    return flags


def trusted(markers: pd.DataFrame) -> pd.Series:
    """Which genes of `lmd`'s table pass their test, if they had one, and are not housekeeping."""
    passes = pd.Series(True, markers.index)
    if "q_value" in markers:
        passes &= markers["q_value"] < SIGNIFICANT
    if "housekeeping" in markers:
        passes &= ~markers["housekeeping"].astype(bool)
    return passes


def leading_genes(markers: pd.DataFrame, modules: pd.DataFrame, count: int) -> pd.Index:
    """Trusted genes to head a sample's results: each module's best, then each one's second, and so on."""
    genes = markers.index[trusted(markers)]
    module = modules["module"].reindex(genes)
    turn = module.groupby(module).cumcount().fillna(np.inf)
    return turn.sort_values(kind="stable").index[:count]
