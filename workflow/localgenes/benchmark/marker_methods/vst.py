"""Seurat's variable genes, by scanpy, fitted on the tested genes alone."""

import pandas as pd
import scanpy

from localgenes.benchmark.datasets import Prepared

LABEL = "VST"


def rank(data: Prepared) -> pd.Series:
    table = scanpy.pp.highly_variable_genes(
        data.tested, flavor="seurat_v3", layer="counts", n_top_genes=len(data.genes), inplace=False
    )
    return table["variances_norm"].set_axis(data.genes)
