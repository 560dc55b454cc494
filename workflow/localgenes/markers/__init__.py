"""LMD: genes ranked by how tightly they localize on the cell graph."""
