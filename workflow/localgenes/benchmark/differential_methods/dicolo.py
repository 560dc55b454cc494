"""DiCoLo with localgenes' defaults, which search all genes and rank them by all components."""

import pandas as pd

from localgenes.benchmark.differential import Pair, Ranker, dicolo_ranker

LABEL = "DiCoLo, our defaults"


def rank(pair: Pair, told: pd.Index) -> Ranker:
    return dicolo_ranker(pair, told, "default", "evidence")
