"""Clusters for the marker methods that need them."""

import random

import igraph
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.benchmark.datasets import Prepared
from localgenes.graph.build import snn_graph

RESOLUTION = 5.0  # the LMD paper's


def clustered(data: Prepared, resolution: float) -> AnnData:
    """A copy of the tested genes with `obs["cluster"]`: Louvain on Seurat's graph, less single cells."""
    edges = sparse.triu(snn_graph(data.points, 19, data.threads), 1).tocoo()
    strong = edges.data >= 1 / 15
    graph = igraph.Graph(len(data.points), np.column_stack([edges.row, edges.col])[strong].tolist())
    igraph.set_random_number_generator(random.Random(data.seed))
    cluster = np.array(
        graph.community_multilevel(edges.data[strong].tolist(), resolution=resolution).membership
    )
    kept = np.bincount(cluster)[cluster] > 1
    adata = data.tested[kept].copy()
    adata.obs["cluster"] = pd.Categorical(cluster[kept].astype(str))
    return adata
