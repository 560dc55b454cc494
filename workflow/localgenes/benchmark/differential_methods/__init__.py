"""Methods that rank the genes of a planted module, one to a file.

Each has a `LABEL`, and `rank(pair, told)`, which does the work that both arms share and returns
a `Ranker`. `told` are the planted genes, which the blind arm must not use. Its
scores are as those of the marker methods.
"""
