"""The findings in words, for the report's opening and for the terminal."""

import pandas as pd

from localgenes.errors import number_of
from localgenes.numerics.multiple_testing import SIGNIFICANT
from localgenes.report.changes import describe_changes
from localgenes.report.results import DirectionResults, Results, SampleResults
from localgenes.report.words import Finding, Item, genes_in_name, joined, percent

_MOST_NAMED = 4
_VERDICTS = {
    "replicated": "{supporting_units} of {units} donors show it (q = {sample_q_value:.1g} across donors).",
    "no replicates": "With no replicates, this holds for these cells, and may not for another donor.",
    "consistent": "Most donors show it, but the evidence is too weak to call it significant.",
    "one donor": "Nearly all of its cells are of one donor, {private_to}.",
    "not replicated": "At most half of the donors show it.",
    "not tested": "It was not found again when cells were held out, so it could not be tested.",
    "too few cells": "The donors have too few cells to be compared.",
}


def describe_module(side: DirectionResults, module: pd.Series) -> str:
    """One of DiCoLo's modules: where it is on, and how sure that is."""
    text = (
        f"is on in {percent(module['active_share'])} of the cells in {side.name}, and in "
        f"{percent(module['active_share_other'])} in {side.other}"
    )
    if module["confined"]:
        text += f", so in {side.name} it is confined to fewer cells, and is not higher"
    sentences = [text + "."]
    if side.is_tested:
        if module["replication"] == "no replicates" and not module["significant"]:
            sentences.append("The difference is not significant.")
        else:
            sentences.append(_VERDICTS[module["replication"]].format(**module))
    if pd.notna(module["best_gene_set"]):
        sentences.append(f"Its genes match the set {module['best_gene_set']}.")
    if pd.notna(module["flags"]):
        sentences.append(
            f"It has many {module['flags']} genes, which often differ for technical reasons."
        )
    return " ".join(sentences)


def module_item(side: DirectionResults, number: int) -> Item:
    """A module is named after its condition, since both directions count from 1."""
    module = side.modules.loc[number]
    genes = ", ".join(module["top_genes"].split(", ")[:_MOST_NAMED])
    name = f"{genes} (module {side.name}-{number})"
    return Item(name, f"{side.anchor}-{number}", describe_module(side, module))


def describe_direction(side: DirectionResults) -> Finding:
    """What co-localizes in one condition and not in the other."""
    modules, found, where = side.modules, side.significant, f"in {side.name} than in {side.other}"
    if not side.is_tested:
        return Finding(
            f"{number_of(len(modules), 'module')} look more co-localized {where}. They were not "
            "tested, and even two halves of one sample give some."
        )
    if len(found):
        verb = "co-localizes" if len(found) == 1 else "co-localize"
        text = f"{number_of(len(found), 'module')} {verb} significantly more {where}."
    else:
        text = f"No module co-localizes significantly more {where}."
    if lone := int((modules["q_value"] < SIGNIFICANT).sum()) - len(found):
        text += f" When all cells are pooled, {lone} {'more ' * bool(len(found))}would pass, but "
        few = (modules["replication"] == "too few cells").any()
        text += (
            "the donors have too few cells to be compared."
            if few
            else "the donors do not confirm it."
        )
    return Finding(text, [module_item(side, number) for number in found.index])


def _leading(sample: SampleResults) -> str:
    if len(sample.leading) == 0:
        return "No gene is more localized than chance."
    kind = "Their best markers include" if len(sample.modules) else "The most localized genes are"
    return f"{kind} {joined(list(sample.leading))}."


def describe_sample(sample: SampleResults, run: Results) -> str:
    """One sample's cells, markers and modules."""
    quality, genes = run.checks.loc[sample.name], sample.genes
    text = (
        f"In its {quality['usable_cells']:,} cells, {genes['selected'].sum():,} of {len(genes):,} "
        f"scored genes are selected as markers. They form {number_of(len(sample.modules), 'module')}"
    )
    if specific := sample.modules["cell_type"].notna().sum():
        text += f", {specific} of them specific to a labelled cell type"
    return f"{text}. {_leading(sample)}"


def sample_module_item(sample: SampleResults, number: int, run: Results) -> Item:
    """One of a sample's modules: its cells, its gene set, and the other samples that have it."""
    name, row = f"{sample.name}:{number}", sample.modules.loc[number]
    across = run.across.loc[name]  # type: ignore[union-attr]
    facts = [f"has {row['n_genes']} genes"]
    if pd.notna(share := across[f"share:{sample.name}"]):
        facts.append(f"is on in {percent(share)} of the cells")
    if pd.notna(row["cell_type"]):
        facts.append(f"marks {row['cell_type']} cells")
    if pd.notna(row["best_gene_set"]):
        facts.append(f"matches the set {row['best_gene_set']}")
    genes = ", ".join(row["top_genes"].split(", ")[:_MOST_NAMED])
    text = f"{joined(facts)}. {found_in(across)}"
    return Item(f"{genes} (module {name})", f"{sample.anchor}-{number}", text)


def found_in(across: pd.Series) -> str:
    """How many samples have a module or a signature, from its row of `across/modules.tsv`."""
    found = across.filter(regex="^share:").notna()
    if len(found) == 1:
        return ""
    text = f"It is found in {found.sum()} of {len(found)} samples"
    if pd.notna(across["only_in_condition"]):
        text += f", all of them {across['only_in_condition']}"
    return text + "."


def describe_study(run: Results) -> Finding:
    """What is there, before any comparison: the programs, or else each sample's modules."""
    if run.programs is None and len(run.samples) == 1:
        (own,) = run.samples
        items = [sample_module_item(own, number, run) for number in own.modules.index]
        return Finding(f"{own.name}: {describe_sample(own, run)}", items)
    if run.programs is None:
        items = [Item(f"{own.name}:", own.anchor, describe_sample(own, run)) for own in run.samples]
        return Finding(
            f"Markers and modules were sought in {number_of(len(items), 'sample')}.", items
        )
    items = [
        Item(
            genes_in_name(row["name"]), f"program-{number}", describe_program(row, len(run.checks))
        )
        for number, row in run.programs.iterrows()
    ]
    text = f"The study has {number_of(len(items), 'gene program')}."
    return Finding(text, () if run.changes else items)


def describe_program(program: pd.Series, samples: int) -> str:
    """Where a program is on."""
    text = f"is on in {percent(program['active_share'])} of the cells"
    if pd.notna(program["cell_type"]):
        text += f", above all in {program['cell_type']} cells"
    if pd.notna(program["private_to"]):
        text += f", and only in {program['private_to']}."
    else:
        text += f", and in {program['n_samples']} of {number_of(samples, 'sample')}."
    if pd.notna(program["gene_set"]):
        text += f" Its genes match the set {program['gene_set']}."
    return text


def in_a_few_lines(run: Results, cautions: int) -> str:
    """The findings for the terminal."""
    findings = [describe_study(run)]
    findings += [own for contrast in run.changes for own in describe_changes(contrast, run)]
    lines = []
    for finding in findings:
        if not finding.is_folded:
            lines.append(finding.text)
            lines += [
                f"  {item.name} {item.text.partition('. ')[0].rstrip('.')}."
                for item in finding.items[:3]
            ]
    for pair in run.contrasts:
        for finding in map(describe_direction, pair.directions):
            lines.append(f"{pair.name}: {finding.text}")
            lines += [f"  {item.name}" for item in finding.items[:3]]
    if cautions:
        lines.append(f"The report lists {number_of(cautions, 'thing')} that could mislead.")
    return "\n".join(lines) + "\n"
