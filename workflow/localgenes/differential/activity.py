"""Where a contrast's modules are active, in both conditions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.differential.condition import Condition
from localgenes.modules.activity import module_activity
from localgenes.preprocessing.cells import BARCODE_COLUMN
from localgenes.preprocessing.scores import control_scores


def cell_index(conditions: Sequence[Condition]) -> pd.MultiIndex:
    """Both conditions' cells, by condition, sample and original barcode."""
    parts = [
        pd.DataFrame(
            {
                "condition": condition.name,
                "sample": condition.samples,
                "cell": np.asarray(
                    condition.adata.obs.get(BARCODE_COLUMN, condition.adata.obs_names), str
                ),
            }
        )
        for condition in conditions
    ]
    return pd.MultiIndex.from_frame(pd.concat(parts))


def scaled_scores(conditions: Sequence[Condition], modules: dict[int, pd.Index]) -> pd.DataFrame:
    """The paper's activity: Seurat's module score, scaled to [0, 1] within each condition."""
    parts = []
    for condition in conditions:
        positions = map(condition.adata.var_names.get_indexer, modules.values())
        scores = control_scores(condition.expression, positions, condition.seed)
        parts.append((scores - scores.min(axis=0)) / np.maximum(np.ptp(scores, axis=0), 1e-12))
    return pd.DataFrame(np.vstack(parts), cell_index(conditions), list(modules))


def chance_of_on(
    conditions: Sequence[Condition], modules: dict[int, pd.Index], threads: int | None
) -> pd.DataFrame:
    """`module_activity` on both conditions' cells at once, so that one threshold serves both."""
    cells = cell_index(conditions)
    if not modules:
        return pd.DataFrame(index=cells)
    genes = pd.Index(np.concatenate(list(modules.values())))
    values = [c.expression[:, c.adata.var_names.get_indexer(genes)] for c in conditions]
    both = AnnData(sparse.vstack(values, "csr"), var=pd.DataFrame(index=genes))
    activity = module_activity(
        both, dict(modules.items()), seed=conditions[0].seed, threads=threads
    )
    return activity.set_axis(cells).rename_axis(columns=None)
