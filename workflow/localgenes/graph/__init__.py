"""Graphs over cells, and the linear algebra on them that both methods share."""
