"""Seurat's marker test, by scanpy: a gene's best cluster against the rest."""

import pandas as pd
import scanpy

from localgenes.benchmark.clusters import RESOLUTION, clustered
from localgenes.benchmark.datasets import Prepared

LABEL = "Wilcoxon"


def rank(data: Prepared, resolution: float = RESOLUTION) -> pd.DataFrame:
    adata = clustered(data, resolution)
    scanpy.tl.rank_genes_groups(
        adata, "cluster", method="wilcoxon", tie_correct=True, use_raw=False
    )
    tests = scanpy.get.rank_genes_groups_df(adata, None)
    best = tests.sort_values(
        ["pvals_adj", "logfoldchanges"], ascending=[True, False]
    ).drop_duplicates("names")
    return best.set_index("names")[["pvals_adj", "logfoldchanges"]] * [-1, 1]
