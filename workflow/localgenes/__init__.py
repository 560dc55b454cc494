"""Genes that localize on the cell graph (LMD), and that co-localize in one condition (DiCoLo)."""

import importlib
from typing import Any

__version__ = "0.1.0"

# Imported on first use: the Snakefile loads this package where only Snakemake is installed.
_HOMES = {
    "InputError": "errors",
    "read": "io.read",
    "pool": "preprocessing.pooling",
    "split": "preprocessing.cells",
    "subset_cells": "preprocessing.cells",
    "preprocess": "preprocessing.pipeline",
    "cell_graph": "graph.build",
    "cell_layout": "graph.layout",
    "lmd": "markers.score",
    "lmd_with_profiles": "markers.score",
    "unscored_genes": "markers.eligible",
    "find_modules": "modules.find",
    "find_modules_in_detail": "modules.find",
    "module_activity": "modules.activity",
    "cell_cycle": "modules.cycle",
    "read_gene_sets": "io.genesets",
    "locate_modules": "modules.compare",
    "match_activities": "modules.compare",
    "module_cell_types": "modules.compare",
    "find_programs": "programs.find",
    "program_changes": "programs.changes",
    "annotate": "programs.annotate",
    "enrich": "enrichment.overlap",
    "transport_distances": "transport.pairs",
    "dicolo": "differential.stages",
}
__all__ = [*_HOMES, "pl"]


def __getattr__(name: str) -> Any:
    if name == "pl":
        return importlib.import_module("localgenes.plotting.public")
    if name not in _HOMES:
        raise AttributeError(f"module 'localgenes' has no attribute '{name}'")
    return getattr(importlib.import_module(f"localgenes.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
