"""Methods that rank markers, one to a file.

Each has a `LABEL`, and `rank(data)`, which returns a score by gene: higher is better. The
columns of a table break ties in turn, and a gene that is left out ranks last.
"""
