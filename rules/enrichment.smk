localrules:
    download_gene_sets,


rule download_gene_sets:
    """Fetch one of MSigDB's collections, and record its checksum."""
    output:
        gene_sets=f"{DOWNLOADS}/{{release}}/{{name}}.gmt",
    log:
        f"{DOWNLOADS}/{{release}}/{{name}}.log",
    conda:
        ENVIRONMENT
    params:
        mirror=CONFIG.enrichment.mirror,
    script:
        "../scripts/download_gene_sets.py"


rule enrich_markers:
    """Test a sample's modules for gene sets, against the genes that LMD scored."""
    input:
        genes=f"{LMD}/genes.tsv",
        modules=f"{LMD}/modules.tsv",
        gene_sets=without_braces(GENE_SETS.values()),
    output:
        enrichment=f"{LMD}/enrichment.tsv",
    log:
        log_of(LMD, "enrich_markers"),
    benchmark:
        timing_of(LMD, "enrich_markers")
    conda:
        ENVIRONMENT
    resources:
        **resources_for("small"),
    params:
        collections=list(GENE_SETS),
        downloaded=CONFIG.enrichment.download,
        content=content_of(GENE_SETS.values()),
        settings=CONFIG.enrichment.part_for(stages.TermSettings),
        code=code("enrich_modules"),
    script:
        "../scripts/enrich_modules.py"


rule enrich_differences:
    """Test a condition's modules for gene sets, against the genes that DiCoLo tested."""
    input:
        genes=f"{CONDITION}/genes.tsv",
        modules=f"{CONDITION}/genes.tsv",
        gene_sets=without_braces(GENE_SETS.values()),
    output:
        enrichment=f"{CONDITION}/enrichment.tsv",
    log:
        log_of(CONDITION, "enrich_differences"),
    benchmark:
        timing_of(CONDITION, "enrich_differences")
    conda:
        ENVIRONMENT
    resources:
        **resources_for("small"),
    params:
        collections=list(GENE_SETS),
        downloaded=CONFIG.enrichment.download,
        content=content_of(GENE_SETS.values()),
        settings=CONFIG.enrichment.part_for(stages.TermSettings),
        code=code("enrich_modules"),
    script:
        "../scripts/enrich_modules.py"


rule enrich_programs:
    """Test the study's programs for gene sets, against the genes that LMD scored in it."""
    input:
        genes=f"{PROGRAMS}/markers.tsv",
        modules=f"{PROGRAMS}/genes.tsv",
        gene_sets=without_braces(GENE_SETS.values()),
    output:
        enrichment=f"{PROGRAMS}/enrichment.tsv",
    log:
        log_of(PROGRAMS, "enrich_programs"),
    benchmark:
        timing_of(PROGRAMS, "enrich_programs")
    conda:
        ENVIRONMENT
    resources:
        **resources_for("small"),
    params:
        collections=list(GENE_SETS),
        downloaded=CONFIG.enrichment.download,
        content=content_of(GENE_SETS.values()),
        settings=CONFIG.enrichment.part_for(stages.TermSettings),
        code=code("enrich_modules"),
    script:
        "../scripts/enrich_modules.py"
