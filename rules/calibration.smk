localrules:
    calibration,


rule run_trial:
    """Run one repeat of one calibration trial on one data set."""
    input:
        files=lambda w: without_braces(CONFIG.benchmark.datasets[w.dataset].files()),
        databases=lambda w: without_braces(CONFIG.benchmark.databases_of(w.dataset).values())
        * (w.trial == "markers"),
        marker=RECORD.marker,
    output:
        measures=f"{TRIAL}/{{repeat}}.tsv",
    log:
        log_of(TRIAL, "{repeat}"),
    benchmark:
        timing_of(TRIAL, "{repeat}")
    conda:
        ENVIRONMENT
    resources:
        **resources_for("trial"),
    params:
        dataset=lambda w: CONFIG.benchmark.datasets[w.dataset].model_dump(),
        subset=lambda w: PROJECT.subset(CONFIG.benchmark.datasets[w.dataset].subset),
        databases=lambda w: CONFIG.benchmark.databases_of(w.dataset),
        content=dataset_content,
        dicolo=DICOLO_SETTINGS,
        settings={
            name: getattr(CONFIG, name).model_dump(exclude_unset=True)
            for name in ("preprocess", "graph", "lmd")
        }
        | {"programs": PROJECT.program_settings()},
        seed=CONFIG.seed,
        code=code("run_trial"),
    script:
        "../scripts/run_trial.py"


rule calibration:
    """Measure, on the config's data sets, whether the p-values hold and planted modules are found."""
    input:
        measures=[
            rules.run_trial.output.measures.format(trial=kind, dataset=name, repeat=repeat)
            for kind, trial in CONFIG.benchmark.calibration.items()
            for name in trial.datasets
            for repeat in range(trial.repeats)
        ],
    output:
        runs=f"{RESULTS}/calibration/runs.tsv",
        summary=f"{RESULTS}/calibration/summary.tsv",
    log:
        log_of(RESULTS, "calibration"),
    conda:
        ENVIRONMENT
    params:
        code=code("summarize_trials"),
    script:
        "../scripts/summarize_trials.py"
