localrules:
    prepare,


rule write_report:
    """Write one offline page with the findings, tables, figures and methods."""
    input:
        results=analysis_outputs,
        template=ROOT / "workflow/report/report.html.j2",
        parts=sorted((ROOT / "workflow/report/page").iterdir()),
        counts=mapped_cells,
        captions=sorted(CAPTIONS.glob("*.rst")),
    output:
        report=f"{RESULTS}/report.html",
        findings=f"{RESULTS}/findings.txt",
    log:
        log_of(RESULTS, "write_report"),
    benchmark:
        timing_of(RESULTS, "write_report")
    conda:
        ENVIRONMENT
    threads: 4
    resources:
        **resources_for("report"),
    params:
        config=lambda w: CONFIG.model_dump(exclude={"benchmark", "overwrite"})
        | {"results": RESULTS},
        sheet=PROJECT.sheet(),
        conditions=lambda w: PROJECT.conditions(),
        code=code("write_report"),
    script:
        "../scripts/write_report.py"


rule prepare:
    """Fetch the gene sets and data sets, and load the package once in its environment."""
    input:
        gene_sets=without_braces(GENE_SETS.values()),
        data=list(CONFIG.benchmark.downloads()),
    log:
        log_of(RESULTS, "prepare"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/check_environment.py"
