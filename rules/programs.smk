rule find_programs:
    """Find the gene programs of all samples together, without their conditions."""
    input:
        adata=f"{PROGRAMS}/preprocessed.h5ad",
    output:
        genes=reported(f"{PROGRAMS}/genes.tsv", "table of genes"),
        markers=f"{PROGRAMS}/markers.tsv",
    log:
        log_of(PROGRAMS, "find_programs"),
    benchmark:
        timing_of(PROGRAMS, "find_programs")
    conda:
        ENVIRONMENT
    threads: PER_STUDY
    resources:
        **resources_for("genes"),
    params:
        settings=PROJECT.program_settings(),
        seed=CONFIG.seed,
        code=code("find_programs"),
    script:
        "../scripts/find_programs.py"


rule measure_programs:
    """Name the programs, measure them in every cell and sample, and write the whole study."""
    input:
        adata=f"{PROGRAMS}/preprocessed.h5ad",
        genes=f"{PROGRAMS}/genes.tsv",
        markers=f"{PROGRAMS}/markers.tsv",
        layout=f"{PROGRAMS}/layout.tsv",
        enrichment=f"{PROGRAMS}/enrichment.tsv" if GENE_SETS else [],
    output:
        summary=reported(f"{PROGRAMS}/summary.tsv", "table of programs"),
        by_sample=f"{PROGRAMS}/by_sample.tsv",
        adata=f"{RESULTS}/handover/study/cells.h5ad",
        cells=f"{RESULTS}/handover/study/cells.tsv",
    log:
        log_of(PROGRAMS, "measure_programs"),
    benchmark:
        timing_of(PROGRAMS, "measure_programs")
    conda:
        ENVIRONMENT
    threads: PER_STUDY
    resources:
        **resources_for("genes"),
    params:
        labels=CONFIG.labels,
        sheet=PROJECT.sheet(),
        code=code("measure_programs"),
    script:
        "../scripts/measure_programs.py"


rule compare_programs:
    """Test each program in one contrast, with the sample as the unit."""
    input:
        adata=f"{PROGRAMS}/preprocessed.h5ad",
        genes=f"{PROGRAMS}/genes.tsv",
        markers=f"{PROGRAMS}/markers.tsv",
        summary=f"{PROGRAMS}/summary.tsv",
    output:
        changes=reported(f"{CHANGES}.tsv", "table of changes"),
    log:
        log_of(CHANGES, "compare_programs"),
    benchmark:
        timing_of(CHANGES, "compare_programs")
    conda:
        ENVIRONMENT
    resources:
        **resources_for("genes"),
    params:
        labels=CONFIG.labels,
        sheet=lambda w: PROJECT.sheet_for(w.contrast),
        variable=lambda w: PROJECT.variable_of(w.contrast),
        contrast=lambda w: CONFIG.contrasts[w.contrast].model_dump(
            include={"conditions", "adjust", "by"}
        ),
        subset=lambda w: PROJECT.subset(CONFIG.contrasts[w.contrast].subset),
        code=code("compare_programs"),
    script:
        "../scripts/compare_programs.py"
