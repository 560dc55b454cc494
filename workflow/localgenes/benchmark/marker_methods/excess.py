"""LMD's score less that of a gene that follows only depth."""

import pandas as pd

from localgenes.benchmark.datasets import Prepared
from localgenes.settings import LmdSettings

LABEL = "LMD excess"


def rank(data: Prepared) -> pd.Series:
    return data.lmd(permutations=LmdSettings().permutations)["excess"]
