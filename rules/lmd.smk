rule score_genes:
    """Rank a sample's genes by how tightly they localize on its cell graph."""
    input:
        adata=f"{SAMPLE}/preprocessed.h5ad",
        graph=f"{SAMPLE}/graph.npz",
    output:
        genes=reported(f"{LMD}/genes.tsv", "table of genes"),
        profiles=f"{LMD}/profiles.tsv",
        unscored=f"{LMD}/unscored.tsv",
    log:
        log_of(LMD, "score_genes"),
    benchmark:
        timing_of(LMD, "score_genes")
    conda:
        ENVIRONMENT
    threads: PER_SAMPLE
    resources:
        **resources_for("genes"),
    params:
        settings=CONFIG.lmd.model_dump(),
        seed=CONFIG.seed,
        code=code("score_genes"),
    script:
        "../scripts/score_genes.py"
