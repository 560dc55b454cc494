"""Modules of genes, their activity in cells, and their comparison across samples."""
