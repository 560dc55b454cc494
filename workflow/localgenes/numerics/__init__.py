"""Arithmetic that knows nothing of biology: matrices, threads, knees and false discovery rates."""
