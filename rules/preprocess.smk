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
    params:
        pooled=None,
        subset=None,
        settings=CONFIG.preprocess.model_dump(),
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
    params:
        pooled=lambda w: PROJECT.samples_of(w.condition),
        subset=lambda w: PROJECT.subset(CONFIG.contrasts[w.contrast].subset),
        settings=CONFIG.preprocess.model_dump(),
        code=code("preprocess"),
    script:
        "../scripts/preprocess.py"
