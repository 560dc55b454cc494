rule make_demo_data:
    """Write the demo's samples, from the blood cells that scanpy ships."""
    output:
        **DEMO_FILES,
    log:
        log_of(RESULTS, "make_demo_data"),
    conda:
        ENVIRONMENT
    params:
        code=code("make_demo_data"),
    script:
        "../scripts/make_demo_data.py"


rule read_sample:
    """Read one sample's counts, and keep its subset of cells."""
    input:
        files=sample_files,
    output:
        counts=SAMPLE + "/counts.h5ad",
    log:
        log_of(SAMPLE, "read_sample"),
    benchmark:
        timing_of(SAMPLE, "read_sample")
    conda:
        ENVIRONMENT
    params:
        path=lambda w: PROJECT.samples[w.sample].path,
        subset=lambda w: PROJECT.subset(PROJECT.samples[w.sample].subset),
        code=code("read_sample"),
    script:
        "../scripts/read_sample.py"


rule preprocess_sample:
    """Filter and normalize one sample, and find its principal components."""
    input:
        counts=[SAMPLE + "/counts.h5ad"],
    output:
        adata=SAMPLE + "/preprocessed.h5ad",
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
        counts=lambda w: expand(SAMPLE + "/counts.h5ad", sample=PROJECT.samples_of(w.condition)),
    output:
        adata=CONDITION + "/preprocessed.h5ad",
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
