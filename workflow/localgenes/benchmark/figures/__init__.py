"""The papers' figures. Each module has `table(sources)`, and `draw(table)`, which needs nothing else."""
