"""Gene sets, and their over-representation in modules."""
