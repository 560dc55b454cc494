localrules:
    gather_modules,
    summarize_across,


rule gather_modules:
    """List the signatures and all samples' modules in one table."""
    input:
        modules=of_analysed_samples(f"{LMD}/modules.tsv"),
        signatures=without_braces(CONFIG.signatures.values()),
    output:
        catalogue=f"{ACROSS}/catalogue.tsv",
    log:
        log_of(ACROSS, "gather_modules"),
    benchmark:
        timing_of(ACROSS, "gather_modules")
    conda:
        ENVIRONMENT
    params:
        signatures=list(CONFIG.signatures),
        content=content_of(CONFIG.signatures.values()),
        code=code("gather_modules"),
    script:
        "../scripts/gather_modules.py"


rule project_modules:
    """Score every module and signature on one sample, and match them to its own."""
    input:
        adata=f"{SAMPLE}/preprocessed.h5ad",
        graph=f"{SAMPLE}/graph.npz",
        catalogue=f"{ACROSS}/catalogue.tsv",
    output:
        activity=f"{PROJECTION}/activity.tsv",
        modules=f"{PROJECTION}/modules.tsv",
        percentiles=f"{PROJECTION}/percentiles.tsv",
    log:
        log_of(PROJECTION, "project_modules"),
    benchmark:
        timing_of(PROJECTION, "project_modules")
    conda:
        ENVIRONMENT
    threads: PER_SAMPLE
    resources:
        **resources_for("genes"),
    params:
        seed=CONFIG.seed,
        code=code("project_modules"),
    script:
        "../scripts/project_modules.py"


rule summarize_across:
    """Say in which samples each module is localized or active, and so whether it is shared."""
    input:
        modules=of_analysed_samples(f"{PROJECTION}/modules.tsv"),
        percentiles=of_analysed_samples(f"{PROJECTION}/percentiles.tsv"),
    output:
        summary=reported(f"{ACROSS}/modules.tsv", "table of modules"),
        by_sample=f"{ACROSS}/by_sample.tsv",
    log:
        log_of(ACROSS, "summarize_across"),
    benchmark:
        timing_of(ACROSS, "summarize_across")
    conda:
        ENVIRONMENT
    params:
        conditions={name: sample.condition for name, sample in PROJECT.samples.items()},
        code=code("summarize_across"),
    script:
        "../scripts/summarize_across.py"
