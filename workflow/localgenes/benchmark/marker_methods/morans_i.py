"""Autocorrelation on the symmetric graph of 20 nearest neighbours."""

import pandas as pd

from localgenes.benchmark.datasets import Prepared
from localgenes.benchmark.metrics import morans_i
from localgenes.graph.build import knn_graph

LABEL = "Moran's I"


def rank(data: Prepared) -> pd.Series:
    return pd.Series(morans_i(data.tested.X, knn_graph(data.points, 20, data.threads)), data.genes)
