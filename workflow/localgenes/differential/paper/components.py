"""From two conditions' gene distances to the genes that co-localize in only one."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from localgenes.differential.paper.localfdr import local_fdr
from localgenes.differential.paper.operators import Spectrum, differential_spectrum, gene_operator
from localgenes.numerics.knee import knee_index
from localgenes.numerics.threads import in_threads, serial_blas
from localgenes.settings import OperatorSettings

log = logging.getLogger(__name__)
MAD_TO_SD = 1.4826
_MIN_GENES_PER_SIGN = 4


@dataclass(frozen=True)
class Components:
    """One direction of a contrast.

    Attributes
    ----------
    genes
        By gene, best first: `loading` on the first eigenvector, `rank` by its magnitude,
        `selected` by any kept component, and the first such `component` with the gene's `fdr` there.
    spectrum
        By component: `eigenvalue`, whether it is `kept`, and its `fdr_threshold`.
    loadings
        A row for each gene on each kept component (on the first, if none is kept):
        `loading`, `z`, `fdr` and `selected`.
    """

    genes: pd.DataFrame
    spectrum: pd.DataFrame
    loadings: pd.DataFrame


def outlying_genes(loading: np.ndarray, max_fdr: float) -> tuple[pd.DataFrame, float]:
    """One eigenvector's robust z-scores, local fdr and selection, and the threshold used."""
    deviation = loading - np.median(loading)
    # An eigenvector confined to a few genes is zero, but for rounding, on all the others.
    z = deviation / max(MAD_TO_SD * float(np.median(np.abs(deviation))), 1e-9)
    fdr, expected = local_fdr(z)
    threshold = min(max_fdr, expected)
    selected = (fdr < threshold) | (fdr == 0)
    for side in (z > 0, z <= 0):
        if np.count_nonzero(selected & side) < _MIN_GENES_PER_SIGN:
            selected[side] = False
    return pd.DataFrame({"loading": loading, "z": z, "fdr": fdr, "selected": selected}), threshold


def _components(spectrum: Spectrum, genes: pd.Index, max_fdr: float) -> Components:
    kept = knee_index(spectrum.values)
    numbers = pd.RangeIndex(1, len(spectrum.values) + 1, name="component")
    tables, thresholds = [], np.full(len(numbers), np.nan)
    for column in range(max(kept, 1)):
        table, thresholds[column] = outlying_genes(spectrum.vectors[:, column], max_fdr)
        table["selected"] &= column < kept
        table.insert(0, "component", column + 1)
        tables.append(table.set_index(genes))
    loadings = pd.concat(tables)

    first_selection = loadings[loadings["selected"]].groupby(level=0).first()
    ranked = tables[0][["loading"]].sort_values("loading", key=lambda x: -x.abs(), kind="stable")
    ranked["rank"] = np.arange(1, len(genes) + 1)
    ranked["selected"] = ranked.index.isin(first_selection.index)
    ranked["component"] = first_selection["component"].astype("Int64")
    ranked["fdr"] = first_selection["fdr"]
    log.info(f"{kept} components are kept; they select {len(first_selection):,} genes")
    values = {"eigenvalue": spectrum.values, "kept": numbers <= kept, "fdr_threshold": thresholds}
    return Components(ranked, pd.DataFrame(values, numbers), loadings)


@serial_blas
def compare_conditions(
    own: np.ndarray,
    other: np.ndarray,
    genes: pd.Index,
    settings: OperatorSettings,
    threads: int | None = None,
) -> Components:
    """The genes that are close together by the distances `own`, and not by `other`."""
    operators = in_threads(
        lambda d: gene_operator(d, settings.gene_neighbors), (own, other), threads
    )
    return _components(differential_spectrum(*operators), genes.rename("gene"), settings.max_fdr)
