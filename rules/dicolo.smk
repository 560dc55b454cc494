rule compare_conditions:
    """Find and test the modules that co-localize in this condition and not in the other."""
    input:
        adatas=of_both_conditions(f"{CONDITION}/preprocessed.h5ad"),
        distances=of_both_conditions(f"{CONDITION}/distances.npz"),
        genes=f"{CONTRAST}/tested_genes.tsv",
    output:
        genes=reported(f"{CONDITION}/genes.tsv", "table of genes"),
        modules=reported(f"{CONDITION}/modules.tsv", "table of modules"),
        support=f"{CONDITION}/support.tsv",
        activity=f"{CONDITION}/activity.tsv",
        on=f"{CONDITION}/on.tsv",
        spectrum=f"{CONDITION}/spectrum.tsv",
        loadings=f"{CONDITION}/loadings.tsv",
    log:
        log_of(CONDITION, "compare_conditions"),
    benchmark:
        timing_of(CONDITION, "compare_conditions")
    conda:
        ENVIRONMENT
    threads: PER_CONDITION
    resources:
        **resources_for("contrast"),
    params:
        conditions=lambda w: list(PROJECT.comparison(w.contrast).conditions),
        settings=CONFIG.dicolo.part_for(stages.ComparisonSettings),
        seed=CONFIG.seed,
        code=code("compare_conditions"),
    script:
        "../scripts/compare_conditions.py"
