"""Whether something is one donor's alone."""

import numpy as np
import pandas as pd

_FEWEST_CELLS, _PRIVATE_PART = 10, 0.9


def sole_donor(shows: np.ndarray, donors: np.ndarray) -> str | None:
    """The one of several donors that has nearly all the cells that `shows` marks, if there is one."""
    by_donor = pd.Series(shows, dtype=float).groupby(donors, sort=False).agg(["sum", "mean"])
    top = by_donor["sum"].idxmax()
    # By share as well as by number, or a donor of many cells would own everything rare.
    has_nearly_all = (by_donor.loc[top] >= _PRIVATE_PART * by_donor.sum()).all()
    private = len(by_donor) > 1 and has_nearly_all and by_donor.loc[top, "sum"] >= _FEWEST_CELLS
    return top if private else None
