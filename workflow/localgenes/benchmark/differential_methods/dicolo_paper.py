"""DiCoLo as published. Blind, it has the variable genes."""

import pandas as pd

from localgenes.benchmark.differential import Pair, Ranker, dicolo_ranker

LABEL = "DiCoLo, as published"


def rank(pair: Pair, told: pd.Index) -> Ranker:
    return dicolo_ranker(pair, told, "paper", "loading")
