"""Fail unless two folders of results hold the same tables: compare.py ONE OTHER [TOLERANCE]."""

import sys
from pathlib import Path

import pandas as pd

one, other = map(Path, sys.argv[1:3])
tolerance = float(sys.argv[3]) if sys.argv[3:] else 0
# Layouts are chaotic in the last bit of their input, and no result depends on them.
drawn = {"logs", "figures", "handover", "layout.tsv", "cell_cycle.tsv"}
tables = [path.relative_to(one) for path in one.rglob("*.tsv")]
tables = [path for path in tables if not drawn & set(path.parts)]
assert tables, f"{one} holds no results"
for table in tables:
    mine, theirs = (pd.read_csv(folder / table, sep="\t") for folder in (one, other))
    pd.testing.assert_frame_equal(mine, theirs, rtol=tolerance, atol=tolerance, obj=str(table))
print(f"{len(tables)} tables agree within {tolerance}")
