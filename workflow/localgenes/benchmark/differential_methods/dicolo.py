"""DiCoLo with localgenes' defaults, which screen for genes and hold out cells."""

import pandas as pd

from localgenes.benchmark.differential import Pair, Ranker, dicolo_ranker
from localgenes.settings import DicoloSettings

LABEL = "DiCoLo, our defaults"


def rank(pair: Pair, told: pd.Index) -> Ranker:
    return dicolo_ranker(pair, told, DicoloSettings())
