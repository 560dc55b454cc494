"""Hotspot (DeTomaso and Yosef 2021), by its authors' package."""

import hotspot
import pandas as pd

from localgenes.benchmark.datasets import Prepared
from localgenes.preprocessing.normalize import DEPTH_COLUMN

LABEL = "Hotspot"


def rank(data: Prepared) -> pd.DataFrame:
    adata = data.tested.copy()
    adata.layers["counts"] = adata.layers["counts"].tocsc()
    model = hotspot.Hotspot(
        adata,
        layer_key="counts",
        model="danb",
        latent_obsm_key="X_pca",
        umi_counts_obs_key=DEPTH_COLUMN,
    )
    model.create_knn_graph(weighted_graph=False, n_neighbors=30, approx_neighbors=False)
    return model.compute_autocorrelations(jobs=1)[["FDR", "Z"]] * [-1, 1]
