"""Samples, donors and covariates, and tests that take the sample as the unit."""
