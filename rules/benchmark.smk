BENCHMARK = CONFIG.benchmark
MEASURED = f"{RESULTS}/benchmark"
DATASET = f"{MEASURED}/datasets/{{dataset}}"
SCENARIO = f"{MEASURED}/scenarios/{{scenario}}"
CASE = f"{SCENARIO}/{{case}}/{{repeat}}"
COMPARISON = f"{MEASURED}/comparisons/{{comparison}}"
PEERS = str(ROOT / "envs/benchmark.yaml")
SWEEPS = {name: values for name, values in BENCHMARK.robustness.sweeps if values}
CASES = {case_name(case): case for _, _, case in BENCHMARK.differential.cases()}
PLANTED_RUNS = [
    {
        "dataset": scenario,
        "method": method,
        "parameter": parameter,
        "value": value,
        "repeat": repeat,
    }
    | {
        "path": f"{CASE}/{method}.json".format(
            scenario=scenario, case=case_name(case), repeat=repeat
        )
    }
    for scenario in BENCHMARK.differential.scenarios
    for parameter, value, case in BENCHMARK.differential.cases()
    for repeat in range(BENCHMARK.differential.repeats)
    for method in BENCHMARK.differential.methods
]


localrules:
    download_data,
    benchmark,


rule download_data:
    """Fetch a data set or a marker database, check that it can be read, and record its checksum."""
    output:
        file="{download}",
    log:
        "{download}.log",
    wildcard_constraints:
        download="|".join(map(re.escape, BENCHMARK.downloads())) or "(?!)",
    conda:
        PEERS
    params:
        file=lambda w: BENCHMARK.downloads()[w.download],
    script:
        "../scripts/download_data.py"


rule prepare_dataset:
    """Preprocess a data set as the LMD paper does, and mark its gold standards."""
    input:
        files=lambda w: without_braces(BENCHMARK.datasets[w.dataset].files()),
        databases=lambda w: without_braces(BENCHMARK.databases_of(w.dataset).values()),
        marker=RECORD.marker,
    output:
        adata=f"{DATASET}/prepared.h5ad",
    log:
        log_of(DATASET, "prepare_dataset"),
    conda:
        PEERS
    resources:
        **resources_for("read"),
    params:
        dataset=lambda w: BENCHMARK.datasets[w.dataset].model_dump(exclude={"published"}),
        subset=lambda w: PROJECT.subset(BENCHMARK.datasets[w.dataset].subset),
        databases=lambda w: BENCHMARK.databases_of(w.dataset),
        content=dataset_content,
        code=code("prepare_dataset"),
    script:
        "../scripts/prepare_dataset.py"


rule rank_markers:
    """Rank a data set's genes by one method, on one thread."""
    input:
        adata=rules.prepare_dataset.output.adata,
    output:
        outcome=f"{DATASET}/methods/{{method}}.json",
    log:
        log_of(DATASET, "rank_markers_{method}"),
    conda:
        method_environment
    resources:
        **resources_for("trial"),
    params:
        seed=CONFIG.seed,
        code=code("rank_markers"),
        method=lambda w: code_digest(METHODS / "marker_methods" / f"{w.method}.py"),
    script:
        "../scripts/rank_markers.py"


rule measure_markers:
    """Judge every method's ranking of a data set."""
    input:
        adata=rules.prepare_dataset.output.adata,
        outcomes=expand(
            rules.rank_markers.output.outcome, method=BENCHMARK.markers.methods, allow_missing=True
        ),
    output:
        ranks=f"{DATASET}/ranks.tsv",
        measures=f"{DATASET}/measures.tsv",
        density=f"{DATASET}/density.tsv",
        published=f"{DATASET}/published.tsv",
    log:
        log_of(DATASET, "measure_markers"),
    conda:
        PEERS
    resources:
        **resources_for("genes"),
    params:
        sizes=BENCHMARK.markers.density_genes,
        published=lambda w: BENCHMARK.datasets[w.dataset].published.model_dump(),
        seed=CONFIG.seed,
        code=code("measure_markers"),
    script:
        "../scripts/measure_markers.py"


rule sweep_lmd:
    """Run one sweep of LMD's robustness on a data set."""
    input:
        adata=rules.prepare_dataset.output.adata,
    output:
        table=f"{DATASET}/sweep_{{sweep}}.tsv",
    log:
        log_of(DATASET, "sweep_{sweep}"),
    benchmark:
        timing_of(DATASET, "sweep_{sweep}")
    conda:
        PEERS
    resources:
        **resources_for("trial"),
    params:
        swept=lambda w: SWEEPS[w.sweep],
        seed=CONFIG.seed,
        code=code("sweep_lmd"),
    script:
        "../scripts/sweep_lmd.py"


rule prepare_scenario:
    """Cut a scenario's two conditions to the same genes and number of cells."""
    input:
        files=lambda w: without_braces(
            [path for dataset in datasets_of(w.scenario) for path in dataset.files()]
        ),
        marker=RECORD.marker,
    output:
        conditions=[f"{SCENARIO}/first.h5ad", f"{SCENARIO}/second.h5ad"],
    log:
        log_of(SCENARIO, "prepare_scenario"),
    conda:
        PEERS
    resources:
        **resources_for("read"),
    params:
        datasets=lambda w: [
            (dataset.model_dump(), PROJECT.subset(dataset.subset))
            for dataset in datasets_of(w.scenario)
        ],
        cells=lambda w: BENCHMARK.differential.scenarios[w.scenario].cells,
        seed=CONFIG.seed,
        content=lambda w: [content_of(dataset.files()) for dataset in datasets_of(w.scenario)],
        code=code("prepare_scenario"),
    script:
        "../scripts/prepare_scenario.py"


rule rank_planted:
    """Plant one module, and score one method's ranking of its genes, told and blind."""
    input:
        conditions=rules.prepare_scenario.output.conditions,
    output:
        outcome=f"{CASE}/{{method}}.json",
    log:
        log_of(CASE, "{method}"),
    conda:
        method_environment
    resources:
        **resources_for("trial"),
    params:
        case=lambda w: CASES[w.case],
        seed=CONFIG.seed,
        code=code("rank_planted"),
        method=lambda w: code_digest(METHODS / "differential_methods" / f"{w.method}.py"),
    script:
        "../scripts/rank_planted.py"


rule sweep_dicolo:
    """Compare two data sets with one setting of the cell graph changed."""
    input:
        adatas=lambda w: prepared(BENCHMARK.comparisons[w.comparison].datasets[:2]),
    output:
        genes=f"{COMPARISON}/{{setting}}={{value}}.tsv",
    log:
        log_of(COMPARISON, "{setting}={value}"),
    benchmark:
        timing_of(COMPARISON, "{setting}={value}")
    conda:
        PEERS
    threads: cores_among(8)
    resources:
        **resources_for("trial"),
    params:
        names=lambda w: BENCHMARK.comparisons[w.comparison].datasets[:2],
        dicolo=DICOLO_SETTINGS,
        seed=CONFIG.seed,
        code=code("sweep_dicolo"),
    script:
        "../scripts/sweep_dicolo.py"


rule benchmark:
    """Run both papers' benchmarks on the config's data sets."""
    input:
        markers=expand(rules.measure_markers.output.measures, dataset=BENCHMARK.ranked_datasets()),
        published=expand(
            rules.measure_markers.output.published, dataset=BENCHMARK.ranked_datasets()
        ),
        robustness=expand(
            rules.sweep_lmd.output.table, dataset=BENCHMARK.robustness.datasets, sweep=SWEEPS
        ),
        differential=sorted({run["path"] for run in PLANTED_RUNS}),
    output:
        markers=f"{MEASURED}/markers.tsv",
        robustness=f"{MEASURED}/robustness.tsv",
        published=f"{MEASURED}/published.tsv",
        differential=f"{MEASURED}/differential.tsv",
    log:
        log_of(RESULTS, "benchmark"),
    conda:
        PEERS
    params:
        runs=lambda w: PLANTED_RUNS,
        code=code("summarize_benchmark"),
    script:
        "../scripts/summarize_benchmark.py"
