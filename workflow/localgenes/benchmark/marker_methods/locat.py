"""Locat, by its authors' package and with the settings of their analyses."""

import numpy as np
import pandas as pd
from locat.locat import LOCAT

from localgenes.benchmark.datasets import Prepared
from localgenes.graph.build import knn_graph

LABEL = "Locat"


def rank(data: Prepared) -> pd.DataFrame:
    graph, adata = knn_graph(data.points, 20, data.threads), data.tested.copy()
    adata.X = adata.X.toarray().astype(np.float64)
    model = LOCAT(
        adata=adata,
        cell_embedding=data.points[:, :8],
        knn=graph,
        knn_mode="connectivity",
        reg_covar=1e-6,
    )
    found = model.gmm_scan(rc_lambda_values=np.linspace(1, 2, 8))
    return pd.DataFrame([(-own.pval, own.zscore) for own in found.values()], list(found))
