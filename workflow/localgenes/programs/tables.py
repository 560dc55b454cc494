"""The words in the tables of programs that figures and the report look for."""

import pandas as pd

ALL_CELLS = "all"
UNTESTED = "cannot be tested: too few replicates"
FAINT = "nearly off in these cells: may be ambient RNA or doublets"


def is_faint(changes: pd.DataFrame) -> pd.Series:
    """Which rows are about a program in cells that it does not belong to."""
    return changes["note"].astype(str).str.contains(FAINT, regex=False).fillna(False).astype(bool)
