"""The findings in words."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from localgenes.numerics.multiple_testing import SIGNIFICANT
from localgenes.report.changes import describe_program, told_changes
from localgenes.report.results import ChangeResults, DirectionResults, Results, SampleResults

_MOST_DETAILS = 8
_REPLICATION = {
    "replicated": "It holds across donors (q = {sample_q_value:.2g}), and {supporting_units} of "
    "{units} show it.",
    "no replicates": "With no replicates, this holds for these cells, and may not for another donor.",
}


class Finding(NamedTuple):
    """A sentence, and a list under it."""

    text: str
    details: Sequence[str] = ()


def counted(count: int, noun: str) -> str:
    """A number with its noun, singular or plural."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _describe_module(side: DirectionResults, number: int, module: pd.Series) -> str:
    text = f"Module {number} ({module['n_genes']} genes: {module['top_genes']}; q = {module['q_value']:.1g})"
    if pd.notna(module.get("best_gene_set")):
        text += f" is enriched for {module['best_gene_set']}. It"
    text += (
        f" is on in {module['active_share']:.0%} of the cells in {side.name}, and in "
        f"{module['active_share_other']:.0%} in {side.other}"
    )
    if module["confined"]:
        text += f", so it is more confined in {side.name}, and not higher"
    text += ". " + _REPLICATION[module["replication"]].format(**module)
    if pd.notna(module["flags"]):
        text += f" It has many {module['flags']} genes, which often differ for technical reasons."
    return text


def describe_direction(side: DirectionResults) -> Finding:
    """What co-localizes in one condition and not in the other."""
    modules, where = side.modules, f"in {side.name} than in {side.other}"
    if "significant" not in modules:
        return Finding(
            f"{counted(len(modules), 'module')} look more co-localized {where}. They were not "
            "tested, and even two halves of one sample give some."
        )
    found = modules[modules["significant"].astype(bool)].sort_values("q_value")
    if len(found):
        verb = "co-localizes" if len(found) == 1 else "co-localize"
        text = f"{counted(len(found), 'module')} {verb} significantly more {where}, of {len(modules)} tested."
    else:
        text = f"Nothing significant: no module co-localizes more {where} ({len(modules)} tested)."
    if lone := int((modules["q_value"] < SIGNIFICANT).sum()) - len(found):
        text += f" In the pooled cells {counted(lone, 'module')} differed, but "
        few = (modules["replication"] == "too few cells").any()
        text += "the donors have too few cells to be compared." if few else "not across donors."
    if private := int((modules["replication"] == "one donor").sum()):
        text += f" One donor alone has {private} of the modules."
    return Finding(
        text, [_describe_module(side, *row) for row in found.head(_MOST_DETAILS).iterrows()]
    )


def _leading(sample: SampleResults) -> str:
    if len(sample.leading) == 0:
        return "No gene is more localized than chance."
    kind = "The modules are led by" if len(sample.modules) else "The most localized genes are"
    return f"{kind} {', '.join(sample.leading)}."


def describe_changes(
    contrast: ChangeResults, trait: str | None, subset: str | None
) -> list[Finding]:
    """Which programs change, for each of a contrast's comparisons."""
    told = []
    title = contrast.name + (f", in the subset {subset}" if subset else "")
    for comparison, changes in contrast.changes.groupby("comparison"):
        where = f"from the lowest {trait} to the highest" if trait else f"in {comparison}"
        programs = told_changes(changes)
        if changes["p_value"].isna().all():
            text = (
                f"With too few replicates, the changes {where} cannot be tested. These are the "
                "largest, and they may be chance."
            )
        elif programs:
            verb = "changes" if len(programs) == 1 else "change"
            text = f"{len(programs)} of {changes['program'].nunique()} programs {verb} {where}."
            text += f" These are the surest {_MOST_DETAILS}." * (len(programs) > _MOST_DETAILS)
        else:
            text = f"No program changes significantly {where}."
        details = list(map(describe_program, programs[:_MOST_DETAILS]))
        told.append(Finding(f"{title}: {text}", details))
    return told or [
        Finding(f"{contrast.name}: There are no programs, or too few cells, to compare.")
    ]


def describe_sample(sample: SampleResults, run: Results) -> str:
    """One sample's cells, markers and modules."""
    quality, genes = run.checks.loc[sample.name], sample.genes
    text = (
        f"{quality['usable_cells']:,} of {quality['cells']:,} cells are used, with a median of "
        f"{quality['median_genes']:,.0f} genes each. Of {len(genes):,} genes, "
        f"{genes['selected'].sum():,} are "
        "selected as localized. They form "
        f"{counted(len(sample.modules), 'module')}"
    )
    if "cell_type" in sample.modules:
        text += f", {sample.modules['cell_type'].notna().sum()} of them specific to a labelled cell type"
    if "q_value" in genes:
        passing = (genes["selected"] & (genes["q_value"] < SIGNIFICANT)).sum()
        text += f". Depth alone does not explain {passing:,} of the selected genes (q < 0.05)"
    return f"{text}. {_leading(sample)}"


def findings(run: Results) -> list[Finding]:
    """The report's opening: programs and their changes, DiCoLo, samples, and what those share."""
    told = []
    if run.programs is not None:
        private = run.programs["private_to"].notna().sum()
        text = f"The study has {counted(len(run.programs), 'gene program')}"
        told.append(Finding(text + (f", {private} of them in only one donor." if private else ".")))
    for changes in run.changes:
        contrast = run.config.contrasts[changes.name]
        told += describe_changes(changes, contrast.trait, contrast.subset)
    for pair in run.contrasts:
        for text, details in map(describe_direction, pair.directions):
            told.append(Finding(f"DiCoLo, {pair.name}: {text}", details))
    if run.samples:
        details = [
            f"{sample.name}: {counted(len(sample.modules), 'module')}. {_leading(sample)}"
            for sample in run.samples
        ]
        told.append(
            Finding(
                f"Markers and modules were found in {counted(len(run.samples), 'sample')}.", details
            )
        )
    if len(reasons := run.checks["left_out_because"].dropna()):
        told.append(
            Finding(
                "These samples were left out of the analysis of single samples.",
                [f"{name}: {reason}" for name, reason in reasons.items()],
            )
        )
    if run.across is not None:
        status = run.across["status"]
        told.append(
            Finding(
                f"Of {counted(len(status), 'module')} scored on every sample, "
                f"{(status == 'shared').sum()} are found "
                f"in several samples, and {(status == 'specific').sum()} in only one."
            )
        )
    if run.notes:
        told.append(Finding("The checks noted the following.", run.notes))
    return told
