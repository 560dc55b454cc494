rule build_graph:
    """Build the cell graph that LMD diffuses genes on."""
    input:
        adata=f"{SAMPLE}/preprocessed.h5ad",
    output:
        graph=f"{SAMPLE}/graph.npz",
    log:
        log_of(SAMPLE, "build_graph"),
    benchmark:
        timing_of(SAMPLE, "build_graph")
    conda:
        ENVIRONMENT
    threads: PER_SAMPLE
    resources:
        **resources_for("cells"),
    params:
        settings=CONFIG.graph.model_dump(),
        code=code("build_graph"),
    script:
        "../scripts/build_graph.py"


rule lay_out_sample:
    """Place a sample's cells in two dimensions, for the figures."""
    input:
        adata=f"{SAMPLE}/preprocessed.h5ad",
    output:
        layout=f"{SAMPLE}/layout.tsv",
    log:
        log_of(SAMPLE, "lay_out_sample"),
    benchmark:
        timing_of(SAMPLE, "lay_out_sample")
    conda:
        ENVIRONMENT
    resources:
        **resources_for("cells"),
    params:
        embedding=CONFIG.graph.embedding,
        unfit=[],
        seed=CONFIG.seed,
        code=code("lay_out_cells"),
    script:
        "../scripts/lay_out_cells.py"


rule build_cell_cost:
    """Merge a condition's cells into metacells, and count the hops between them."""
    input:
        adata=f"{CONDITION}/preprocessed.h5ad",
    output:
        cost=f"{CONDITION}/transport/cost.npz",
    log:
        log_of(CONDITION, "build_cell_cost"),
    benchmark:
        timing_of(CONDITION, "build_cell_cost")
    conda:
        ENVIRONMENT
    threads: PER_CONDITION
    resources:
        **resources_for("contrast"),
    params:
        settings=CONFIG.dicolo.part_for(stages.CellCostSettings),
        seed=CONFIG.seed,
        code=code("build_cell_cost"),
    script:
        "../scripts/build_cell_cost.py"


rule lay_out_condition:
    """Place a condition's cells in two dimensions, for the figures."""
    input:
        adata=f"{CONDITION}/preprocessed.h5ad",
    output:
        layout=f"{CONDITION}/layout.tsv",
    log:
        log_of(CONDITION, "lay_out_condition"),
    benchmark:
        timing_of(CONDITION, "lay_out_condition")
    conda:
        ENVIRONMENT
    resources:
        **resources_for("cells"),
    params:
        embedding=CONFIG.dicolo.embedding,
        unfit=[],
        seed=CONFIG.seed,
        code=code("lay_out_cells"),
    script:
        "../scripts/lay_out_cells.py"


rule lay_out_study:
    """Place all samples' cells in two dimensions. Layouts of single files or slides would overlap."""
    input:
        adata=f"{PROGRAMS}/preprocessed.h5ad",
    output:
        layout=f"{PROGRAMS}/layout.tsv",
    log:
        log_of(PROGRAMS, "lay_out_study"),
    benchmark:
        timing_of(PROGRAMS, "lay_out_study")
    conda:
        ENVIRONMENT
    resources:
        **resources_for("cells"),
    params:
        embedding=PROJECT.program_settings()["embedding"],
        unfit=["spatial"] if PROJECT.is_one_file() else ["spatial", "X_umap", "X_tsne"],
        seed=CONFIG.seed,
        code=code("lay_out_cells"),
    script:
        "../scripts/lay_out_cells.py"
