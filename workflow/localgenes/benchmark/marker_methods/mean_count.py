"""Abundance alone: the baseline that a gold standard of fold changes favours."""

import pandas as pd

from localgenes.benchmark.datasets import Prepared
from localgenes.numerics.matrices import gene_sums
from localgenes.preprocessing.normalize import counts_of

LABEL = "mean count"


def rank(data: Prepared) -> pd.Series:
    return pd.Series(gene_sums(counts_of(data.tested)).values, data.genes)
