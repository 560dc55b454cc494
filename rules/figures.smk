ENRICHMENT_FIGURE = ["enrichment"] if GENE_SETS else []


rule plot_sample:
    """Draw a sample's markers, its modules and their gene sets."""
    input:
        adata=f"{SAMPLE}/preprocessed.h5ad",
        layout=f"{SAMPLE}/layout.tsv",
        genes=f"{LMD}/genes.tsv",
        profiles=f"{LMD}/profiles.tsv",
        modules=f"{LMD}/modules.tsv",
        distances=f"{LMD}/distances.npz",
        activity=f"{LMD}/activity.tsv",
        cell_types=f"{LMD}/cell_types.tsv",
        enrichment=f"{LMD}/enrichment.tsv" if GENE_SETS else [],
    output:
        **figures_in(LMD, "knee", "profiles", "top_genes"),
        **figures_in(LMD, "heatmap", "activity", "cell_types", *ENRICHMENT_FIGURE),
    log:
        log_of(LMD, "plot_sample"),
    benchmark:
        timing_of(LMD, "plot_sample")
    conda:
        ENVIRONMENT
    resources:
        **resources_for("small"),
    params:
        code=code("plot_sample"),
    script:
        "../scripts/plot_sample.py"


rule plot_cell_cycle:
    """Draw the cells' phases."""
    input:
        layout=f"{SAMPLE}/layout.tsv",
        cycle=f"{SAMPLE}/cell_cycle.tsv",
    output:
        **figures_in(SAMPLE, "cell_cycle"),
    log:
        log_of(SAMPLE, "plot_cell_cycle"),
    benchmark:
        timing_of(SAMPLE, "plot_cell_cycle")
    conda:
        ENVIRONMENT
    resources:
        **resources_for("small"),
    params:
        code=code("plot_cell_cycle"),
    script:
        "../scripts/plot_cell_cycle.py"


rule plot_differences:
    """Draw a condition's components, and its modules' genes, cells, support and gene sets."""
    input:
        genes=f"{CONDITION}/genes.tsv",
        modules=f"{CONDITION}/modules.tsv",
        support=f"{CONDITION}/support.tsv",
        on=f"{CONDITION}/on.tsv",
        spectrum=f"{CONDITION}/spectrum.tsv",
        loadings=f"{CONDITION}/loadings.tsv",
        enrichment=f"{CONDITION}/enrichment.tsv" if GENE_SETS else [],
        distances=of_both_conditions(f"{CONDITION}/distances.npz"),
        layouts=of_both_conditions(f"{CONDITION}/layout.tsv"),
    output:
        **figures_in(CONDITION, "spectrum", "loadings", *ENRICHMENT_FIGURE),
        **figures_in(CONDITION, "heatmap", "gene_embedding", "side_by_side", "support"),
    log:
        log_of(CONDITION, "plot_differences"),
    benchmark:
        timing_of(CONDITION, "plot_differences")
    conda:
        ENVIRONMENT
    resources:
        **resources_for("small"),
    params:
        conditions=lambda w: list(PROJECT.comparison(w.contrast).conditions),
        all_conditions=lambda w: PROJECT.conditions(),
        code=code("plot_differences"),
    script:
        "../scripts/plot_differences.py"


rule plot_across:
    """Draw where modules are localized, and some of them on every sample."""
    input:
        summary=f"{ACROSS}/modules.tsv",
        by_sample=f"{ACROSS}/by_sample.tsv",
        activities=of_analysed_samples(f"{PROJECTION}/activity.tsv"),
        layouts=of_analysed_samples(f"{SAMPLE}/layout.tsv"),
    output:
        **figures_in(ACROSS, "across_samples", "across_cells"),
    log:
        log_of(ACROSS, "plot_across"),
    benchmark:
        timing_of(ACROSS, "plot_across")
    conda:
        ENVIRONMENT
    resources:
        **resources_for("small"),
    params:
        code=code("plot_across"),
    script:
        "../scripts/plot_across.py"


rule plot_programs:
    """Draw where each program is active, in which cell types, and its level in each sample."""
    input:
        summary=f"{PROGRAMS}/summary.tsv",
        layout=f"{PROGRAMS}/layout.tsv",
        cells=f"{RESULTS}/handover/study/cells.tsv",
        by_sample=f"{PROGRAMS}/by_sample.tsv",
    output:
        **figures_in(PROGRAMS, "programs", "dot_plot", "levels"),
    log:
        log_of(PROGRAMS, "plot_programs"),
    benchmark:
        timing_of(PROGRAMS, "plot_programs")
    conda:
        ENVIRONMENT
    resources:
        **resources_for("small"),
    params:
        sheet=PROJECT.sheet(),
        all_conditions=lambda w: PROJECT.conditions(),
        code=code("plot_programs"),
    script:
        "../scripts/plot_programs.py"


rule plot_changes:
    """Draw how each program's level changes in each cell type."""
    input:
        changes=f"{CHANGES}.tsv",
    output:
        **figures_in(CHANGES, "changes"),
    log:
        log_of(CHANGES, "plot_changes"),
    benchmark:
        timing_of(CHANGES, "plot_changes")
    conda:
        ENVIRONMENT
    resources:
        **resources_for("small"),
    params:
        code=code("plot_changes"),
    script:
        "../scripts/plot_changes.py"


for scope, folder in {"study": PROGRAMS, "sample": SAMPLE}.items():

    rule:
        name:
            f"plot_{scope}_genes"
        input:
            adata=f"{folder}/preprocessed.h5ad",
            layout=f"{folder}/layout.tsv",
        output:
            **figures_in(folder, "genes"),
        log:
            log_of(folder, "plot_genes"),
        benchmark:
            timing_of(folder, "plot_genes")
        conda:
            ENVIRONMENT
        resources:
            **resources_for("small"),
        params:
            genes=lambda w: CONFIG.genes,
            code=code("plot_genes"),
        script:
            "../scripts/plot_genes.py"
