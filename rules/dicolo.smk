rule select_genes:
    """Choose the genes to compare: variable ones, and those of the modules that it finds and tests."""
    input:
        adatas=of_both_conditions(f"{CONDITION}/preprocessed.h5ad"),
    output:
        folds=f"{CONTRAST}/folds.tsv",
        genes=f"{CONTRAST}/tested_genes.tsv",
        members=f"{CONTRAST}/search_members.tsv",
        tests=f"{CONTRAST}/search_tests.tsv",
        support=f"{CONTRAST}/search_support.tsv",
    log:
        log_of(CONTRAST, "select_genes"),
    benchmark:
        timing_of(CONTRAST, "select_genes")
    conda:
        ENVIRONMENT
    threads: PER_CONTRAST
    resources:
        **resources_for("search"),
    params:
        conditions=lambda w: list(PROJECT.comparison(w.contrast).conditions),
        include=lambda w: CONFIG.contrasts[PROJECT.comparison(w.contrast).contrast].include,
        settings=CONFIG.dicolo.part_for(stages.SearchSettings),
        seed=CONFIG.seed,
        code=code("select_genes"),
    script:
        "../scripts/select_genes.py"


rule compare_conditions:
    """Rank this condition's genes by the differential operator, and write its tables."""
    input:
        adatas=of_both_conditions(f"{CONDITION}/preprocessed.h5ad"),
        distances=of_both_conditions(f"{CONDITION}/distances.npz"),
        genes=rules.select_genes.output.genes,
        members=rules.select_genes.output.members,
        tests=rules.select_genes.output.tests,
        support=rules.select_genes.output.support,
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
