"""Exact optimal-transport distances between genes, over the cells that express them."""
