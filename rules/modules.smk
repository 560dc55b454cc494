rule find_modules:
    """Group a sample's selected genes into modules, and find the cells that each is active in."""
    input:
        adata=f"{SAMPLE}/preprocessed.h5ad",
        genes=f"{LMD}/genes.tsv",
    output:
        modules=f"{LMD}/modules.tsv",
        summary=reported(f"{LMD}/module_summary.tsv", "table of modules"),
        distances=f"{LMD}/distances.npz",
        activity=f"{LMD}/activity.tsv",
        cell_types=f"{LMD}/cell_types.tsv",
    log:
        log_of(LMD, "find_modules"),
    benchmark:
        timing_of(LMD, "find_modules")
    conda:
        ENVIRONMENT
    threads: PER_SAMPLE
    resources:
        **resources_for("genes"),
    params:
        settings=CONFIG.modules.model_dump(),
        labels=CONFIG.labels,
        seed=CONFIG.seed,
        code=code("find_modules"),
    script:
        "../scripts/find_modules.py"


rule hand_over:
    """Write one sample with all its results, for Scanpy and Seurat."""
    input:
        unpack(cell_cycle_input),
        adata=f"{SAMPLE}/preprocessed.h5ad",
        graph=f"{SAMPLE}/graph.npz",
        layout=f"{SAMPLE}/layout.tsv",
        genes=f"{LMD}/genes.tsv",
        unscored=f"{LMD}/unscored.tsv",
        modules=f"{LMD}/modules.tsv",
        activity=f"{LMD}/activity.tsv",
    output:
        adata=f"{RESULTS}/handover/{{sample}}.h5ad",
        cells=f"{RESULTS}/handover/{{sample}}.cells.tsv",
    log:
        log_of(SAMPLE, "hand_over"),
    benchmark:
        timing_of(SAMPLE, "hand_over")
    conda:
        ENVIRONMENT
    resources:
        **resources_for("small"),
    params:
        code=code("hand_over"),
    script:
        "../scripts/hand_over.py"
