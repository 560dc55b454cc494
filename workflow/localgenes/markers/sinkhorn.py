"""The doubly stochastic operator that diffuses genes over the cell graph."""

import numpy as np
from scipy import sparse

from localgenes.errors import InputError

_TOLERANCE = 1e-10
_MAX_STEPS = 100_000


def doubly_stochastic(graph: sparse.csr_matrix) -> sparse.csr_matrix:
    """Scale symmetric affinities to diag(s) W diag(s), with rows and columns summing to 1."""
    scale = np.ones(graph.shape[0])
    for _ in range(_MAX_STEPS):
        sums = scale * (graph @ scale)
        if np.abs(sums - 1).max() < _TOLERANCE:
            operator = sparse.diags(scale) @ graph @ sparse.diags(scale)
            # Long times magnify any leak, so the self-loops take up what is left.
            return (operator + sparse.diags(1 - operator @ np.ones(len(scale)))).tocsr()
        scale /= np.sqrt(sums)
    raise InputError(
        "the graph cannot be scaled to a doubly stochastic one. Give its cells heavier self-loops."
    )
