"""Where a contrast's modules are active, in both conditions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.design.recurrence import sole_donor
from localgenes.differential.condition import Condition
from localgenes.modules.activity import ACTIVE, module_activity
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


def scaled_scores(
    conditions: Sequence[Condition], modules: dict[int, pd.Index], seed: int
) -> pd.DataFrame:
    """The paper's activity: Seurat's module score, scaled to [0, 1] within each condition."""
    parts = []
    for condition in conditions:
        positions = map(condition.adata.var_names.get_indexer, modules.values())
        scores = control_scores(condition.expression, positions, seed)
        parts.append((scores - scores.min(axis=0)) / np.maximum(np.ptp(scores, axis=0), 1e-12))
    return pd.DataFrame(np.vstack(parts), cell_index(conditions), list(modules))


def chance_of_on(
    conditions: Sequence[Condition], modules: dict[int, pd.Index], seed: int, threads: int | None
) -> pd.DataFrame:
    """`module_activity` on both conditions' cells at once, so that one threshold serves both."""
    cells = cell_index(conditions)
    if not modules:
        return pd.DataFrame(index=cells)
    genes = pd.Index(np.concatenate(list(modules.values()))).unique()
    values = [c.expression[:, c.adata.var_names.get_indexer(genes)] for c in conditions]
    both = AnnData(sparse.vstack(values, "csr"), var=pd.DataFrame(index=genes))
    activity = module_activity(both, dict(modules.items()), seed=seed, threads=threads)
    return activity.set_axis(cells).rename_axis(columns=None)


def active_shares(on: pd.DataFrame) -> pd.DataFrame:
    """A row for each module and sample."""
    shares = (on > ACTIVE).groupby(["condition", "sample"], sort=False).mean().reset_index()
    shares = shares.melt(["condition", "sample"], var_name="module", value_name="active_share")
    return shares[["module", "condition", "sample", "active_share"]].astype({"module": int})


def whereabouts(on: pd.DataFrame, own: Condition) -> pd.DataFrame:
    """By module: its share of active cells in each condition, and what those say of it."""
    active = on > ACTIVE
    here, there = active.iloc[: own.adata.n_obs], active.iloc[own.adata.n_obs :]
    donors = [sole_donor(here[number].to_numpy(), own.units) or "" for number in here]
    columns = {
        "active_share": here.mean(),
        "active_share_other": there.mean(),
        # Genes that are on in most of the other condition cannot co-localize there, however high.
        "confined": (there.mean() > 0.5) & (there.mean() > here.mean()),
        "private_to": [donor.removeprefix(f"{own.name}/") for donor in donors],
    }
    return pd.DataFrame(columns, on.columns)
