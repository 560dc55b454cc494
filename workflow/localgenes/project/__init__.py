"""The config and sample sheet of a run. Imports nothing that Snakemake itself lacks."""
