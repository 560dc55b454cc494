import csv
import json
import os
import re
import sys
from pathlib import Path

ROOT = Path(str(workflow.current_basedir)).resolve().parent
sys.path.insert(0, str(ROOT / "workflow"))

from localgenes import settings as stages
from localgenes.errors import InputError
from localgenes.project.sources import DOWNLOADS
from localgenes.digest import code_digest
from localgenes.project.config_files import with_lost_sections
from localgenes.project.contents import checksums, without_braces
from localgenes.project.record import Record
from localgenes.project.plan import load_project
from localgenes.project.resources import resources_for

DEMO_FILES = {
    name: f"resources/demo/{name}.h5ad"
    for name in (
        "blood",
        "study",
        "half_simulated",
        "half_untouched",
        "cycling_simulated",
        "cycling_untouched",
    )
}

CONFIG_FILES = [
    os.path.relpath(path) for path in workflow.overwrite_configfiles or workflow.configfiles
]

try:
    PROJECT = load_project(
        with_lost_sections(config, CONFIG_FILES), made_by_rules=DEMO_FILES.values()
    )
except InputError as error:
    sys.exit(f"localgenes cannot start:\n{error}")

CONFIG = PROJECT.config
RESULTS = CONFIG.results_folder()
MADE_BY_RULES = {*DEMO_FILES.values(), *CONFIG.benchmark.downloads()}
CONTENTS = checksums(path for path in PROJECT.input_files() if path not in MADE_BY_RULES)
RECORD = Record(
    PROJECT, CONTENTS, code_digest(*ROOT.glob("scripts/*.py"), *ROOT.glob("rules/*")), CONFIG_FILES
)
MAX_THREADS = 32
ENVIRONMENT = str(ROOT / "envs/localgenes.yaml")
CAPTIONS = ROOT / "workflow/report/captions"
SOURCE = f"{RESULTS}/inputs/{{source}}"
SHARED_FILE = f"{SOURCE}/counts.h5ad"
SAMPLE = f"{RESULTS}/samples/{{sample}}"
LMD = f"{RESULTS}/lmd/{{sample}}"
CONTRAST = f"{RESULTS}/dicolo/{{contrast}}"
CONDITION = f"{CONTRAST}/{{condition}}"
PROGRAMS = f"{RESULTS}/programs"
CHANGES = f"{PROGRAMS}/changes/{{contrast}}"
ACROSS = f"{RESULTS}/across"
PROJECTION = f"{ACROSS}/samples/{{sample}}"
TRIAL = f"{RESULTS}/calibration/{{trial}}/{{dataset}}"
GENE_SETS = CONFIG.enrichment.files()
DICOLO_SETTINGS = CONFIG.dicolo.model_dump(exclude_unset=True)
COMPARISONS = sum(len(contrast.conditions[:-1]) for contrast in CONFIG.contrasts.values())


report: str(CAPTIONS / "workflow.rst")


wildcard_constraints:
    source="[0-9a-f]+",
    sample="[^/]+",
    contrast="[^/]+",
    condition="[^/]+",
    dataset="[^/]+",
    trial=r"\w+",
    scenario="[^/]+",
    comparison="[^/]+",
    subject="[^/]+",
    method=r"\w+",
    sweep=r"\w+",
    setting="[a-z_]+",
    value=r"\d+",
    case="[^/]+",
    repeat=r"\d+",
    release=r"[\d.]+(Hs|Mm)",
    shard=r"\d+",
    shards=r"\d+",


def code(script):
    """A param that changes with the package code that `script` runs."""
    return code_digest(ROOT / "scripts" / f"{script}.py")


def content_of(paths):
    """A param that changes with what users' files hold, whatever their dates."""
    return [CONTENTS.get(path) for path in paths]


def dataset_content(wildcards):
    name, benchmark = wildcards.dataset, CONFIG.benchmark
    return content_of([*benchmark.datasets[name].files(), *benchmark.databases_of(name).values()])


def log_of(folder, rule):
    """Logs mirror the folders of results."""
    return f"{RESULTS}/logs{folder.removeprefix(RESULTS)}/{rule}.log"


def timing_of(folder, rule):
    return f"{log_of(folder, rule).removesuffix('.log')}.time.tsv"


def reported(path, name, caption="table"):
    """Put an output into Snakemake's own report, under its sample or contrast."""
    if "{sample}" in path:
        place = {"category": "Samples", "subcategory": "{sample}"}
    elif "{condition}" in path:
        place = {"category": "Contrasts", "subcategory": "{contrast} ({condition})"}
    elif path.startswith(PROGRAMS):
        place = {
            "category": "Programs",
            "subcategory": "{contrast}" if "{contrast}" in path else "study",
        }
    else:
        place = {"category": "Across samples"}
    labels = {"result": name.replace("_", " ")}
    return report(path, caption=str(CAPTIONS / f"{caption}.rst"), labels=labels, **place)


def figures_in(folder, *names):
    """Named outputs: each figure, as a picture and as an editable PDF, and its source table."""
    figures = {name: reported(f"{folder}/figures/{name}.png", name, name) for name in names}
    figures |= {f"{name}_pdf": f"{folder}/figures/{name}.pdf" for name in names}
    return figures | {f"{name}_table": f"{folder}/figures/{name}.tsv" for name in names}


def cores_among(jobs):
    """Threads for each of `jobs` that can run at once."""
    return lambda wildcards: min(max(workflow.cores // max(jobs, 1), 1), MAX_THREADS)


PER_SAMPLE = cores_among(len(PROJECT.samples))
PER_CONTRAST = cores_among(COMPARISONS)
PER_CONDITION = cores_among(2 * COMPARISONS)
PER_STUDY = cores_among(1)


def analysed_samples(column="analysed"):
    """The samples that can be analysed alone. Asking for them makes the checks run before all else."""
    with checkpoints.check_inputs.get().output.samples.open() as file:
        rows = csv.DictReader(file, delimiter="\t")
        return [row["sample"] for row in rows if row[column] == "True"]


def directions():
    """Both conditions of each of DiCoLo's comparisons. Which cell types have enough cells, the checks say."""
    with checkpoints.check_inputs.get().output.contrasts.open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return [{"contrast": row["contrast"], "condition": row["condition"]} for row in rows]


def has_programs():
    with checkpoints.check_inputs.get().output.study.open() as file:
        return json.load(file)["programs"]


def counts_of(name):
    """Where a sample's counts are. Those of a file of many samples are not copied out of it."""
    sample = PROJECT.samples[name]
    if sample.split_by:
        path = SHARED_FILE.format(source=PROJECT.source_of(name))
        return {"path": path, "split": sample.split(), "subset": PROJECT.subset(sample.subset)}
    return {"path": f"{SAMPLE}/counts.h5ad".format(sample=name), "split": None, "subset": None}


def files_of_counts(samples):
    return list(dict.fromkeys(counts_of(name)["path"] for name in samples))


def of_analysed_samples(pattern):
    return lambda wildcards: expand(pattern, sample=analysed_samples())


def cell_cycle_input(wildcards):
    has_cycle = CONFIG.cell_cycle and wildcards.sample in analysed_samples("cell_cycle")
    return {"cycle": f"{SAMPLE}/cell_cycle.tsv".format(**wildcards)} if has_cycle else {}


def samples_of_condition(wildcards, is_own=True):
    """The samples of a comparison's own condition, or of the other one."""
    return [
        sample
        for condition in PROJECT.comparison(wildcards.contrast).conditions
        if (condition == wildcards.condition) == is_own
        for sample in PROJECT.cells_for(wildcards.contrast, condition)["donors"]
    ]


def of_both_conditions(pattern):
    return lambda wildcards: [
        pattern.format(contrast=wildcards.contrast, condition=condition)
        for condition in PROJECT.comparison(wildcards.contrast).conditions
    ]


def mapped_cells(wildcards):
    """The cells whose genes the report draws: the study's, or else each sample's and condition's."""
    if has_programs():
        return [f"{PROGRAMS}/preprocessed.h5ad"]
    folders = expand(SAMPLE, sample=analysed_samples())
    folders += [CONDITION.format(**names) for names in directions()]
    return [f"{folder}/preprocessed.h5ad" for folder in folders]


def analysis_outputs(wildcards):
    """Every table and figure of the samples, the programs and the contrasts."""
    per_sample = [rules.find_modules, rules.hand_over, rules.plot_sample]
    per_direction = [rules.compare_conditions, rules.plot_differences]
    per_study = [rules.find_programs, rules.measure_programs, rules.plot_programs]
    contrasts = [{"contrast": name} for name in CONFIG.contrasts]
    if GENE_SETS:
        per_sample += [rules.enrich_markers]
        per_direction += [rules.enrich_differences]
        per_study += [rules.enrich_programs]
    samples = [{"sample": name} for name in analysed_samples()]
    wanted = [
        ([rules.check_inputs], [{}]),
        ([rules.score_genes, *per_sample], samples),
        ([rules.plot_cell_cycle], [{"sample": name} for name in analysed_samples("cell_cycle")]),
        ([rules.summarize_across, rules.plot_across], [{}] if samples else []),
        (per_direction, directions()),
        ([rules.plot_study_genes], [{}] if CONFIG.genes and has_programs() else []),
        ([rules.plot_sample_genes], samples if CONFIG.genes and not has_programs() else []),
        (per_study, [{}] if has_programs() else []),
        ([rules.compare_programs, rules.plot_changes], contrasts if has_programs() else []),
    ]
    return [
        str(path).format(**names)
        for chosen, cases in wanted
        for rule in chosen
        for path in rule.output
        for names in cases
    ]
