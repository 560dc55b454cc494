rule plot_markers:
    """Draw the knee, the diffusion profiles, and the top genes on the cells."""
    input:
        adata=f"{SAMPLE}/preprocessed.h5ad",
        layout=f"{SAMPLE}/layout.tsv",
        genes=f"{LMD}/genes.tsv",
        profiles=f"{LMD}/profiles.tsv",
    output:
        **figures_in(LMD, "knee", "profiles", "top_genes"),
    log:
        log_of(LMD, "plot_markers"),
    benchmark:
        timing_of(LMD, "plot_markers")
    conda:
        ENVIRONMENT
    params:
        code=code("plot_markers"),
    script:
        "../scripts/plot_markers.py"


rule plot_components:
    """Draw the differential operator's spectrum and loadings."""
    input:
        spectrum=f"{CONDITION}/spectrum.tsv",
        loadings=f"{CONDITION}/loadings.tsv",
    output:
        **figures_in(CONDITION, "spectrum", "loadings"),
    log:
        log_of(CONDITION, "plot_components"),
    benchmark:
        timing_of(CONDITION, "plot_components")
    conda:
        ENVIRONMENT
    params:
        code=code("plot_components"),
    script:
        "../scripts/plot_components.py"
