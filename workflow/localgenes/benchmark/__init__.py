"""Simulations and side-by-side measurements. Nothing else in the package imports this."""
