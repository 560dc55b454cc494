"""The programs' changes, in words."""

import numpy as np
import pandas as pd

from localgenes.errors import number_of
from localgenes.programs.tables import ALL_CELLS, is_faint
from localgenes.report.results import ChangeResults, Results
from localgenes.report.words import Finding, Item, fold, genes_in_name, joined, percent

_MOST_TYPES, _MOST_UNTESTED = 3, 5
# One program that takes much more of the RNA shifts all the others by less than this.
_LARGE = np.log2(1.5)
_FEW_CELLS = 1e-3  # the least share that a sentence shows


def _verb(test: pd.Series) -> str:
    return "rises" if test["effect"] > 0 else "falls"


def _size(test: pd.Series) -> float:
    """As a log2 fold change."""
    ends = np.array([test["compared"], test["reference"]])
    if test["measure"] == "share":
        return float(np.ptp(np.log2(np.maximum(ends, _FEW_CELLS))))
    return float(np.ptp(ends)) if test["measure"] == "level" else 0.0


def _main_test(shown: pd.DataFrame, cell_type: object) -> pd.Series:
    """The level in the program's own cells, else in all cells, else any level, share or other test."""
    levels = shown[shown["measure"] == "level"]
    candidates = (
        *(levels[levels["cells"] == cells] for cells in (cell_type, ALL_CELLS)),
        levels,
        shown[shown["measure"] == "share"],
        shown,
    )
    return next(own for own in candidates if len(own)).iloc[0]


def _statement(test: pd.Series) -> str:
    where = "in all cells together" if test["cells"] == ALL_CELLS else f"in {test['cells']} cells"
    if test["measure"] == "level":
        text = f"{_verb(test)} {fold(_size(test))} {where}"
    elif test["measure"] == "share":
        ends = percent(test["reference"]), percent(test["compared"])
        text = f"goes from being on in {ends[0]} to {ends[1]} of {where.removeprefix('in ')}"
    else:
        text = f"is {'more' if test['effect'] > 0 else 'less'} tightly co-expressed {where}"
    if pd.isna(test["q_value"]):
        return f"{text}."
    if pd.notna(test["donors"]):
        text += f", in {test['agreeing_donors']:.0f} of {number_of(int(test['donors']), 'donor')}"
    return f"{text} (q = {test['q_value']:.1g})."


def _elsewhere(main: pd.Series, shown: pd.DataFrame, tests: pd.DataFrame) -> list[str]:
    """What else changes in a program, and whether that is in each cell or in their number."""
    sentences, is_same = [], shown["cells"] == main["cells"]
    for _, share in (
        shown[is_same & (shown["measure"] == "share")].drop(main.name, errors="ignore").iterrows()
    ):
        ends = percent(share["reference"]), percent(share["compared"])
        sentences.append(
            f"The share of these cells that have it on goes from {ends[0]} to {ends[1]}."
        )
    levels = shown[~is_same & (shown["measure"] == "level") & (shown["cells"] != ALL_CELLS)]
    for _, own in levels.groupby(np.sign(levels["effect"])):
        ranked = sorted((test for _, test in own.iterrows()), key=_size, reverse=True)
        named = joined([f"{test['cells']} ({fold(_size(test))})" for test in ranked], _MOST_TYPES)
        also = "also " * (main["cells"] != ALL_CELLS and _verb(ranked[0]) == _verb(main))
        sentences.append(f"It {also}{_verb(ranked[0])} within {named}.")
    within = tests[(tests["measure"] == "level") & (tests["cells"] != ALL_CELLS) & ~is_faint(tests)]
    is_overall = main["cells"] == ALL_CELLS and main["measure"] == "level" and levels.empty
    if is_overall and within["effect"].abs().max() < abs(main["effect"]) / 2:
        more = "more" if main["effect"] > 0 else "fewer"
        sentences.append(
            f"It changes little within each type, so there are probably {more} such cells."
        )
    return sentences


def _item(program: pd.Series, main: pd.Series, shown: pd.DataFrame, tests: pd.DataFrame) -> Item:
    sentences = [_statement(main), *_elsewhere(main, shown, tests)]
    if pd.notna(program["gene_set"]):
        sentences.append(f"Its genes match the set {program['gene_set']}.")
    return Item(genes_in_name(program["name"]), f"program-{program.name}", " ".join(sentences))


def _of_comparison(changes: pd.DataFrame, programs: pd.DataFrame, where: str) -> list[Finding]:
    is_tested = changes["p_value"].notna().any()
    shown = changes[changes["significant"].astype(bool) & ~is_faint(changes)]
    if not is_tested:
        shown = changes[(changes["cells"] == ALL_CELLS) & (changes["measure"] == "level")]
    found = []
    for number, own in shown.groupby("program", sort=False):
        main = _main_test(own, programs.loc[number, "cell_type"])
        tests = changes[changes["program"] == number]
        found.append((main, _item(programs.loc[number], main, own, tests)))
    found.sort(key=lambda pair: -_size(pair[0]))
    if not is_tested:
        text = (
            f"With too few replicates, the changes {where} cannot be tested. These are the largest, "
            "and they may be chance."
        )
        return [Finding(text, [item for _, item in found[:_MOST_UNTESTED]])]
    if not found:
        return [Finding(f"No program changes significantly {where}.")]
    verb = "changes" if len(found) == 1 else "change"
    findings = [Finding(f"{len(found)} of {len(programs)} programs {verb} {where}.")]
    for title, sign in (("Higher", 1), ("Lower", -1)):
        if items := [
            item for main, item in found if sign * main["effect"] > 0 and _size(main) >= _LARGE
        ]:
            findings.append(Finding(f"{title}:", items))
    lesser = [
        (main["measure"] == "colocalization", item) for main, item in found if _size(main) < _LARGE
    ]
    for kind, is_tightness in (
        ("of less than 1.5-fold", False),
        ("only in how tightly a program's genes are co-expressed", True),
    ):
        if items := [item for own, item in lesser if own == is_tightness]:
            text = f"{number_of(len(items), 'change')} {kind}:"
            findings.append(Finding(text, items, is_folded=len(lesser) < len(found)))
    return findings


def describe_changes(contrast: ChangeResults, run: Results) -> list[Finding]:
    """Which programs change, for each of a contrast's comparisons."""
    settings, findings = run.config.contrasts[contrast.name], []
    subset = f", in the subset '{settings.subset}'" if settings.subset else ""
    for comparison, changes in contrast.changes.groupby("comparison"):
        where = f"in {str(comparison).replace(' vs ', ', compared with ')}"
        if settings.trait:
            where = f"from the lowest {settings.trait} to the highest"
        findings += _of_comparison(changes, run.programs, where + subset)
    return findings or [Finding("There are no programs, or too few cells, to compare.")]
