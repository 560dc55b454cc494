rule preprocess_sample:
    """Filter and normalize one sample, and find its principal components."""
    input:
        counts=lambda w: files_of_counts([w.sample]),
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
        samples=lambda w: [counts_of(w.sample)],
        cells={},
        settings=CONFIG.preprocess.model_dump(),
        seed=CONFIG.seed,
        code=code("preprocess"),
    script:
        "../scripts/preprocess.py"


rule preprocess_condition:
    """Pool a condition's samples, keep the contrast's cells, and preprocess them together."""
    input:
        counts=lambda w: files_of_counts(samples_of_condition(w)),
        compared_with=lambda w: files_of_counts(samples_of_condition(w, is_own=False)),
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
        samples=lambda w: list(map(counts_of, samples_of_condition(w))),
        cells=lambda w: PROJECT.cells_for(w.contrast, w.condition),
        settings=CONFIG.preprocess.model_dump(),
        seed=CONFIG.seed,
        code=code("preprocess"),
    script:
        "../scripts/preprocess.py"


rule preprocess_study:
    """Pool all samples, small ones too, and preprocess them together."""
    input:
        counts=files_of_counts(PROJECT.samples),
    output:
        adata=f"{PROGRAMS}/preprocessed.h5ad",
    log:
        log_of(PROGRAMS, "preprocess_study"),
    benchmark:
        timing_of(PROGRAMS, "preprocess_study")
    conda:
        ENVIRONMENT
    threads: PER_STUDY
    resources:
        **resources_for("preprocess"),
    params:
        samples=list(map(counts_of, PROJECT.samples)),
        cells={"donors": {name: sample.donor for name, sample in PROJECT.samples.items()}},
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
