localrules:
    merge_distances,


rule select_genes:
    """Choose the genes that a contrast tests: variable ones, and a screened shortlist."""
    input:
        adatas=of_both_conditions(f"{CONDITION}/preprocessed.h5ad"),
        costs=(
            of_both_conditions(f"{CONDITION}/transport/cost.npz")
            if CONFIG.dicolo.screened_genes
            else []
        ),
    output:
        genes=f"{CONTRAST}/tested_genes.tsv",
    log:
        log_of(CONTRAST, "select_genes"),
    benchmark:
        timing_of(CONTRAST, "select_genes")
    conda:
        ENVIRONMENT
    threads: PER_CONTRAST
    resources:
        **resources_for("contrast"),
    params:
        include=lambda w: CONFIG.contrasts[PROJECT.comparison(w.contrast).contrast].include,
        settings=CONFIG.dicolo.part_for(stages.GeneSelectionSettings),
        seed=CONFIG.seed,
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
    resources:
        **resources_for("small"),
    params:
        holdout=CONFIG.dicolo.holdout,
        seed=CONFIG.seed,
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
    threads: cores_among(CONFIG.transport.shards * 2 * COMPARISONS)
    resources:
        **resources_for("transport"),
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
