"""What could mislead a reader of the findings."""

import re
from collections.abc import Iterator
from pathlib import Path

from localgenes.io.rule_files import read_table
from localgenes.programs.tables import ALL_CELLS
from localgenes.report.results import ChangeResults, Results
from localgenes.report.words import genes_in_name, joined

_FEW_DONORS = 3
_WARNING = re.compile(r"^[\d:]{8} WARNING (?:\S+:\d+: )?(.*)", re.MULTILINE)


def _left_out(run: Results) -> Iterator[str]:
    uses = ["the programs"] * (run.programs is not None) + ["the contrasts"] * bool(
        run.config.contrasts
    )
    still = f" Their cells still count in {joined(uses)}." if uses else ""
    reasons = run.checks["left_out_because"].dropna()
    small = run.checks.loc[reasons.index, "usable_cells"]
    if len(small := small[small < run.config.min_sample_cells]):
        names = joined([f"{name} ({cells})" for name, cells in small.items()])
        yield (
            f"These samples have fewer than {run.config.min_sample_cells} usable cells, so they have no "
            f"markers or modules of their own: {names}.{still}"
        )
    for name, reason in reasons.drop(small.index).items():
        yield f"Sample '{name}' has no markers or modules of its own: {reason}{still.replace('Their', 'Its')}"


def _untested_types(contrast: ChangeResults, run: Results) -> list[str]:
    """The rarest types have no row in a contrast's table at all."""
    types, settings = set(contrast.changes["cells"]), run.config.contrasts[contrast.name]
    if not (settings.by or settings.subset):
        measured = read_table(run.programs_folder / "by_sample.tsv", index=False, columns=["cells"])
        types |= set(measured["cells"])
    return sorted(types - set(contrast.changes.dropna(subset="p_value")["cells"]))


def _weak_designs(run: Results) -> Iterator[str]:
    for contrast in run.changes:
        changes, name = contrast.changes, f"Contrast '{contrast.name}'"
        if changes.empty:
            continue
        in_all = changes["cells"] == ALL_CELLS
        if changes["p_value"].isna().all():
            yield f"{name} has too few replicates for a test. Any difference may be one between individuals."
        elif (samples := changes.loc[in_all, "n_samples"].max()) <= 2 * _FEW_DONORS:
            yield (
                f"{name} rests on {samples} samples. Only large changes can be found with so few, so "
                "a program that is not listed may still change."
            )
        elif untested := _untested_types(contrast, run):
            yield f"{name} could not be tested within {joined(untested)}: too few donors have ten such cells."
        if in_all.all():
            yield (
                f"{name} has no cell types to test within. A change may mean more of the program in "
                "each cell, or more of the cells that have it."
            )
    if run.config.contrasts:
        yield (
            "If the conditions were processed in separate batches, a difference between the batches "
            "cannot be told from one between the conditions."
        )


def _doubtful_programs(run: Results) -> Iterator[str]:
    if run.programs is None:
        return
    names = run.programs["name"].map(genes_in_name)
    if private := [str(number) for number in run.programs["private_to"].dropna().index]:
        yield f"A program of only one donor may be a clone, or a batch. See program {joined(private)}."
    for number, flags in run.programs["flags"].dropna().items():
        yield f"Program {number} ({names[number]}) may be technical. It is flagged: {flags}."


def _is_current(log: Path, run: Results) -> bool:
    """Whether a log is of a sample or a contrast that this run still has."""
    folder = run.folder / log.parent.relative_to(run.folder / "logs")
    own = {
        run.folder / top / name
        for name in run.checks.index
        for top in ("samples", "across/samples")
    }
    is_shared = folder.parent.name == "inputs"
    return is_shared or folder in own or any(folder in path.parents for path in run.files)


def _logged_warnings(run: Results) -> Iterator[str]:
    places: dict[str, list[str]] = {}
    for log in sorted((run.folder / "logs").rglob("*.log")):
        warnings = _WARNING.findall(log.read_text(encoding="utf-8", errors="replace"))
        if warnings and _is_current(log, run):
            for warning in dict.fromkeys(warnings):
                places.setdefault(warning, []).append(str(log.relative_to(run.folder)))
    for warning, logs in places.items():
        yield f"A step warned: {warning.rstrip('.')}. See {joined(logs, 2)}."


def cautions(run: Results) -> list[str]:
    """Samples that were left out, weak designs, doubtful programs, and every logged warning."""
    return [*_left_out(run), *_weak_designs(run), *_doubtful_programs(run), *_logged_warnings(run)]
