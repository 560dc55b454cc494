# Near pairs are a twenty-fifth of the work, and seldom worth starting more jobs for.
SHARDS = CONFIG.transport.shards or (4 if CONFIG.dicolo.exact_pairs == "all" else 1)


localrules:
    merge_distances,


rule plan_transport:
    """Sum the tested genes over metacells, choose the pairs to solve, and log a time estimate."""
    input:
        adata=f"{CONDITION}/preprocessed.h5ad",
        genes=f"{CONTRAST}/tested_genes.tsv",
        cost=f"{CONDITION}/transport/cost.npz",
    output:
        expression=f"{CONDITION}/transport/expression.npz",
        plan=f"{CONDITION}/transport/plan.npz",
    log:
        log_of(CONDITION, "plan_transport"),
    benchmark:
        timing_of(CONDITION, "plan_transport")
    conda:
        ENVIRONMENT
    resources:
        **resources_for("small"),
    params:
        exact_pairs=CONFIG.dicolo.exact_pairs,
        code=code("plan_transport"),
    script:
        "../scripts/plan_transport.py"


rule solve_transport:
    """Solve exact transport for one shard of a condition's gene pairs."""
    input:
        expression=f"{CONDITION}/transport/expression.npz",
        cost=f"{CONDITION}/transport/cost.npz",
        plan=f"{CONDITION}/transport/plan.npz",
    output:
        shard=f"{CONDITION}/transport/shard_{{shard}}_of_{{shards}}.npz",
    log:
        log_of(CONDITION, "solve_transport_{shard}_of_{shards}"),
    benchmark:
        timing_of(CONDITION, "solve_transport_{shard}_of_{shards}")
    conda:
        ENVIRONMENT
    threads: cores_among(SHARDS * 2 * COMPARISONS)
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
        plan=f"{CONDITION}/transport/plan.npz",
        shards=expand(
            rules.solve_transport.output.shard,
            shard=range(1, SHARDS + 1),
            shards=SHARDS,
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
