"""The words in the tables of programs that figures and the report look for."""

ALL_CELLS = "all"
UNTESTED = "cannot be tested: too few replicates"
FAINT = "nearly off in these cells: may be ambient RNA or doublets"
