CHECKED_FILES = [
    *sorted({path for sample in PROJECT.samples.values() for path in sample.files()}),
    *CONFIG.signatures.values(),
    *CONFIG.enrichment.gene_sets.values(),
]


localrules:
    make_demo_data,
    check_inputs,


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


checkpoint check_inputs:
    """Read every file, and stop with all the problems before any other job starts."""
    input:
        files=without_braces(CHECKED_FILES),
        marker=RECORD.marker,
    output:
        samples=f"{RESULTS}/checks/samples.tsv",
        contrasts=f"{RESULTS}/checks/contrasts.tsv",
        study=f"{RESULTS}/checks/study.json",
    log:
        log_of(RESULTS, "check_inputs"),
    benchmark:
        timing_of(RESULTS, "check_inputs")
    conda:
        ENVIRONMENT
    params:
        project=lambda w: PROJECT.checked_part(),
        content=content_of(CHECKED_FILES),
        code=code("check_inputs"),
    script:
        "../scripts/check_inputs.py"


rule read_shared_file:
    """Read a file that holds many samples."""
    input:
        files=lambda w: without_braces(PROJECT.samples[PROJECT.sharing(w.source)[0]].files()),
        marker=RECORD.marker,
    output:
        counts=SHARED_FILE,
    log:
        log_of(SOURCE, "read_shared_file"),
    benchmark:
        timing_of(SOURCE, "read_shared_file")
    conda:
        ENVIRONMENT
    resources:
        **resources_for("read"),
    params:
        source=lambda w: PROJECT.samples[PROJECT.sharing(w.source)[0]].source(),
        content=lambda w: content_of(PROJECT.samples[PROJECT.sharing(w.source)[0]].files()),
        subset=None,
        code=code("read_sample"),
    script:
        "../scripts/read_sample.py"


rule read_sample:
    """Read a sample that has a file of its own, and keep its subset of cells."""
    input:
        files=lambda w: without_braces(PROJECT.samples[w.sample].files()),
        marker=RECORD.marker,
    output:
        counts=f"{SAMPLE}/counts.h5ad",
    log:
        log_of(SAMPLE, "read_sample"),
    benchmark:
        timing_of(SAMPLE, "read_sample")
    conda:
        ENVIRONMENT
    resources:
        **resources_for("read"),
    params:
        source=lambda w: PROJECT.samples[w.sample].source(),
        content=lambda w: content_of(PROJECT.samples[w.sample].files()),
        subset=lambda w: PROJECT.subset(PROJECT.samples[w.sample].subset),
        code=code("read_sample"),
    script:
        "../scripts/read_sample.py"
