rule select_genes:
    """Choose the genes that a contrast tests."""
    input:
        adatas=of_both_conditions(f"{CONDITION}/preprocessed.h5ad"),
    output:
        genes=f"{CONTRAST}/tested_genes.tsv",
    log:
        log_of(CONTRAST, "select_genes"),
    benchmark:
        timing_of(CONTRAST, "select_genes")
    conda:
        ENVIRONMENT
    params:
        include=lambda w: CONFIG.contrasts[w.contrast].include,
        settings=CONFIG.dicolo.part_for(stages.GeneSelectionSettings),
        code=code("select_genes"),
    script:
        "../scripts/select_genes.py"


rule plan_transport:
    """Sum the tested genes over metacells, and log the pair count and a time estimate."""
    input:
        adata=f"{CONDITION}/preprocessed.h5ad",
        genes=f"{CONTRAST}/tested_genes.tsv",
        cost=f"{CONDITION}/transport/cost.npz",
    output:
        expression=f"{CONDITION}/transport/expression.npz",
    log:
        log_of(CONDITION, "plan_transport"),
    benchmark:
        timing_of(CONDITION, "plan_transport")
    conda:
        ENVIRONMENT
    params:
        code=code("plan_transport"),
    script:
        "../scripts/plan_transport.py"


rule solve_transport:
    """Solve exact transport for one shard of a condition's gene pairs."""
    input:
        expression=f"{CONDITION}/transport/expression.npz",
        cost=f"{CONDITION}/transport/cost.npz",
    output:
        shard=f"{CONDITION}/transport/shard_{{shard}}_of_{{shards}}.npz",
    log:
        log_of(CONDITION, "solve_transport_{shard}_of_{shards}"),
    benchmark:
        timing_of(CONDITION, "solve_transport_{shard}_of_{shards}")
    conda:
        ENVIRONMENT
    threads: cores_among(CONFIG.transport.shards * len(DIRECTIONS))
    params:
        code=code("solve_transport"),
    script:
        "../scripts/solve_transport.py"


rule merge_distances:
    """Gather the shards into one matrix of distances between genes."""
    input:
        genes=f"{CONTRAST}/tested_genes.tsv",
        shards=expand(
            rules.solve_transport.output.shard,
            shard=range(1, CONFIG.transport.shards + 1),
            shards=CONFIG.transport.shards,
            allow_missing=True,
        ),
    output:
        distances=f"{CONDITION}/distances.npz",
    log:
        log_of(CONDITION, "merge_distances"),
    benchmark:
        timing_of(CONDITION, "merge_distances")
    conda:
        ENVIRONMENT
    params:
        code=code("merge_distances"),
    script:
        "../scripts/merge_distances.py"


rule compare_conditions:
    """Find the genes that co-localize in this condition and not in the other."""
    input:
        own=f"{CONDITION}/distances.npz",
        other=of_other_condition(f"{CONDITION}/distances.npz"),
    output:
        genes=f"{CONDITION}/genes.tsv",
        spectrum=f"{CONDITION}/spectrum.tsv",
        loadings=f"{CONDITION}/loadings.tsv",
    log:
        log_of(CONDITION, "compare_conditions"),
    benchmark:
        timing_of(CONDITION, "compare_conditions")
    conda:
        ENVIRONMENT
    threads: PER_CONDITION
    params:
        settings=CONFIG.dicolo.part_for(stages.OperatorSettings),
        code=code("compare_conditions"),
    script:
        "../scripts/compare_conditions.py"
