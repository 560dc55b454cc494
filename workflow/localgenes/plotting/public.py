"""The figures of `localgenes.pl`."""

from localgenes.plotting.cells import activity, cell_cycle, genes, side_by_side
from localgenes.plotting.differential import (
    gene_embedding,
    loadings,
    place_genes,
    spectrum,
    support,
)
from localgenes.plotting.markers import knee, profiles
from localgenes.plotting.modules import across_samples, cell_types, enrichment, heatmap
from localgenes.plotting.programs import changes, dot_plot, levels, programs

__all__ = [
    "across_samples",
    "activity",
    "cell_cycle",
    "cell_types",
    "changes",
    "dot_plot",
    "enrichment",
    "gene_embedding",
    "genes",
    "heatmap",
    "knee",
    "levels",
    "loadings",
    "place_genes",
    "profiles",
    "programs",
    "side_by_side",
    "spectrum",
    "support",
]
