"""The LMD paper's score."""

import pandas as pd

from localgenes.benchmark.datasets import Prepared

LABEL = "LMD"


def rank(data: Prepared) -> pd.Series:
    return -data.lmd()["score"]
