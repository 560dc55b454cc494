"""COSG (Dai et al. 2022), by its authors' package: a gene's best score over clusters."""

import cosg
import pandas as pd

from localgenes.benchmark.clusters import RESOLUTION, clustered
from localgenes.benchmark.datasets import Prepared

LABEL = "COSG"


def rank(data: Prepared, resolution: float = RESOLUTION) -> pd.Series:
    adata = clustered(data, resolution)
    cosg.cosg(adata, groupby="cluster", mu=1, n_genes_user=adata.n_vars, use_raw=False)
    names, scores = (
        pd.DataFrame(adata.uns["cosg"][key]).to_numpy().ravel() for key in ("names", "scores")
    )
    return pd.Series(scores).groupby(names).max()
