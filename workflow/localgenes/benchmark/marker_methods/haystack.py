"""singleCellHaystack (Vandenbon and Diez 2020), by its authors' Python package."""

import pandas as pd
import singleCellHaystack

from localgenes.benchmark.datasets import Prepared

LABEL = "singleCellHaystack"


def rank(data: Prepared) -> pd.Series:
    found = singleCellHaystack.haystack(data.tested, coord="pca", random_state=123, verbose=False)
    # The adjusted p-value is capped, and would tie most genes.
    return -found.result.set_index("gene")["logpval"]
