rule preprocess_sample:
    """Filter and normalize one sample, and find its principal components."""
    input:
        counts=[f"{SAMPLE}/counts.h5ad"],
    output:
        adata=f"{SAMPLE}/preprocessed.h5ad",
    log:
        log_of(SAMPLE, "preprocess_sample"),
    benchmark:
        timing_of(SAMPLE, "preprocess_sample")
    conda:
        ENVIRONMENT
    threads: PER_SAMPLE
    resources:
        **resources_for("preprocess"),
    params:
        donors=None,
        subset=None,
        settings=CONFIG.preprocess.model_dump(),
        seed=CONFIG.seed,
        code=code("preprocess"),
    script:
        "../scripts/preprocess.py"


rule preprocess_condition:
    """Pool a condition's samples, keep the contrast's cells, and preprocess them together."""
    input:
        counts=lambda w: expand(f"{SAMPLE}/counts.h5ad", sample=PROJECT.samples_of(w.condition)),
    output:
        adata=f"{CONDITION}/preprocessed.h5ad",
    log:
        log_of(CONDITION, "preprocess_condition"),
    benchmark:
        timing_of(CONDITION, "preprocess_condition")
    conda:
        ENVIRONMENT
    threads: PER_CONDITION
    resources:
        **resources_for("preprocess"),
    params:
        donors=lambda w: {
            name: PROJECT.samples[name].donor for name in PROJECT.samples_of(w.condition)
        },
        subset=lambda w: PROJECT.subset(CONFIG.contrasts[w.contrast].subset),
        settings=CONFIG.preprocess.model_dump(),
        seed=CONFIG.seed,
        code=code("preprocess"),
    script:
        "../scripts/preprocess.py"


rule score_cell_cycle:
    """Call each cell's phase, and lay the cells out by the cycle's genes alone."""
    input:
        adata=f"{SAMPLE}/preprocessed.h5ad",
    output:
        cycle=f"{SAMPLE}/cell_cycle.tsv",
    log:
        log_of(SAMPLE, "score_cell_cycle"),
    benchmark:
        timing_of(SAMPLE, "score_cell_cycle")
    conda:
        ENVIRONMENT
    resources:
        **resources_for("small"),
    params:
        seed=CONFIG.seed,
        code=code("score_cell_cycle"),
    script:
        "../scripts/score_cell_cycle.py"
