from localgenes.project.benchmark import METHODS, OPTIONAL_METHODS

# The sweeps that each of LMD's supplementary figures shows.
SUPPLEMENTS = {
    "lmd_s4": ["resolution"],
    "lmd_s8": ["neighbors", "space"],
    "lmd_s9": ["graph"],
    "lmd_s10": ["cells"],
    "lmd_s11": ["depth"],
    "lmd_s12": ["values"],
    "lmd_s13": ["ambient"],
    "lmd_s14": ["type_bias", "rare_type"],
    "lmd_s15": ["coarse"],
}
PAPER_FIGURES = [
    *("lmd_1", "lmd_2", "lmd_3", "lmd_4", "lmd_5", "lmd_6a", "lmd_s3", *SUPPLEMENTS),
    *("dicolo_2", "dicolo_3", "dicolo_4", "dicolo_s6"),
]


def case_name(case):
    return ",".join(f"{name}={value}" for name, value in case.items())


def method_environment(wildcards):
    return (
        str(ROOT / f"envs/{wildcards.method}.yaml")
        if wildcards.method in OPTIONAL_METHODS
        else PEERS
    )


def datasets_of(scenario):
    return [
        BENCHMARK.datasets[name] for name in BENCHMARK.differential.scenarios[scenario].datasets
    ]


def prepared(names):
    return expand(f"{DATASET}/prepared.h5ad", dataset=names)


def figure_module(figure):
    return "sweeps" if figure in SUPPLEMENTS else figure


def figure_genes(figure):
    return lambda w: BENCHMARK.comparisons[w.subject].genes if figure in ("lmd_4", "lmd_5") else []


def dicolo_sweep(name):
    """A comparison's run at the config's own settings, then each altered one."""
    runs = [("neighbors", CONFIG.dicolo.neighbors)] + [
        (setting, value)
        for setting in ("neighbors", "diffusion_components")
        for value in getattr(BENCHMARK.comparisons[name], setting)
    ]
    return [
        rules.sweep_dicolo.output.genes.format(comparison=name, setting=setting, value=value)
        for setting, value in runs
    ]


def figure_inputs(figure):
    def inputs(wildcards):
        subject = wildcards.subject

        def tables(*names):
            return expand(f"{DATASET}/{{name}}.tsv", dataset=subject, name=names)

        if figure in SUPPLEMENTS:
            return {
                "tables": tables(
                    *(f"sweep_{name}" for name in SUPPLEMENTS[figure] if name in SWEEPS)
                )
            }
        if figure in ("lmd_3", "dicolo_3"):
            return {
                "tables": [f"{MEASURED}/{'markers' if figure== 'lmd_3' else 'differential'}.tsv"]
            }
        if figure == "lmd_1":
            return {"adatas": prepared(subject)}
        if figure == "lmd_2":
            return {"adatas": prepared(subject), "tables": tables("ranks", "measures")}
        if figure == "lmd_s3":
            return {"tables": tables("density")}
        if figure == "dicolo_2":
            return {
                "conditions": expand(rules.prepare_scenario.output.conditions, scenario=subject)
            }
        if figure == "dicolo_s6":
            return {"tables": dicolo_sweep(subject)}
        return {
            "adatas": prepared(BENCHMARK.comparisons[subject].datasets),
            "gene_sets": without_braces(GENE_SETS.values()),
        }

    return inputs


def wanted_figures():
    if not BENCHMARK.datasets:
        sys.exit("localgenes: the papers' figures need data sets. List some under `benchmark`.")
    ranked, methods = BENCHMARK.ranked_datasets(), BENCHMARK.markers.methods
    scenarios = BENCHMARK.differential.scenarios
    subjects = {
        "lmd_1": ranked,
        "lmd_2": ranked if "lmd" in methods and len(methods) > 1 else [],
        "lmd_3": ["all"] if ranked and methods else [],
        "lmd_s3": ranked,
        "dicolo_2": [name for name, scenario in scenarios.items() if len(scenario.datasets) == 1],
        "dicolo_3": ["all"] if PLANTED_RUNS else [],
    }
    for figure, sweeps in SUPPLEMENTS.items():
        subjects[figure] = BENCHMARK.robustness.datasets if SWEEPS.keys() & sweeps else []
    for name, comparison in BENCHMARK.comparisons.items():
        for figure in comparison.figures:
            subjects.setdefault(figure, []).append(name)
    return [
        f"{FIGURES}/{figure}/{name}.pdf" for figure, names in subjects.items() for name in names
    ]
