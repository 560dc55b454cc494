from snakemake.utils import min_version

min_version("9.27")

# The default config is the demo's. Merged into a user's, its contrast would stay behind.
if not (workflow.overwrite_configfiles or config.keys() & {"samples", "benchmark"}):

    configfile: "config/config.yaml"


include: "rules/common.smk"
include: "rules/inputs.smk"
include: "rules/preprocess.smk"
include: "rules/graph.smk"
include: "rules/lmd.smk"
include: "rules/modules.smk"
include: "rules/across.smk"
include: "rules/programs.smk"
include: "rules/transport.smk"
include: "rules/dicolo.smk"
include: "rules/enrichment.smk"
include: "rules/figures.smk"
include: "rules/report.smk"
include: "rules/calibration.smk"
include: "rules/benchmark_common.smk"
include: "rules/benchmark.smk"
include: "rules/paper_figures.smk"
include: "rules/reruns.smk"


# Analyse every sample and every contrast. A config of nothing but data sets is benchmarked.
rule all:
    default_target: True
    input:
        analysis_outputs if PROJECT.samples else [],
        rules.write_report.output if PROJECT.samples else [],
        rules.calibration.output if CONFIG.benchmark.calibration else [],
        [] if PROJECT.samples or CONFIG.benchmark.calibration else rules.benchmark.output,
