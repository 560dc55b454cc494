"""Everything that can be known to be wrong with a run's data before any job starts."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from localgenes.errors import InputError, concerning, listing, require_known, suggestion
from localgenes.io.genesets import gene_sets_and_lower, require_matching_names
from localgenes.io.kinds import kind_of
from localgenes.io.read import NOTES, read
from localgenes.modules.activity import matched_sets
from localgenes.preprocessing.cells import (
    cells_of_sample,
    labels_for,
    require_labels,
)
from localgenes.project.check_sample import SAMPLE_COLUMNS, cells_of_no_sample, inspect_sample
from localgenes.project.check_study import (
    COMPARISON_COLUMNS,
    Seen,
    describe_design,
    inspect_comparisons,
    require_one_study,
    study_notes,
)
from localgenes.project.config import Sample
from localgenes.project.project import Project


@dataclass
class Findings:
    """A table of samples, each problem with its remedy, DiCoLo's comparisons, and what was chosen."""

    samples: pd.DataFrame
    problems: list[str]
    contrasts: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: list[str] = field(default_factory=list)
    has_programs: bool = False

    def summary(self) -> str:
        """The tables as text, and the samples that are left out."""
        tables = [
            self.samples.loc[:, :"analysed"].drop(columns="non_zeros").reset_index(),
            self.contrasts,
        ]
        shown = [
            t.to_string(index=False, na_rep="", float_format="{:.0f}".format)
            for t in tables
            if len(t)
        ]
        return "\n\n".join([*shown, *filter(None, ["\n".join(self.left_out() + self.notes)])])

    def left_out(self) -> list[str]:
        """Sentences on the samples that cannot be analysed alone."""
        reasons = self.samples["left_out_because"]
        return [
            f"{'Each of' if len(own) > 1 else 'Sample'} {listing(own.index)} is left out of the "
            f"analysis of single samples: {reason}"
            for reason, own in reasons[reasons != ""].groupby(reasons, sort=False)
        ]


@contextmanager
def _noting(problems: list[str], subject: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        problems.append(f"{subject}: {error}")


def _inspect_study(project: Project, seen: dict[str, Seen], findings: Findings) -> None:
    """Decide whether programs are found. Samples that cannot be pooled still have their markers."""
    config = project.config
    needed = [name for name, own in config.contrasts.items() if own.trait or own.adjust]
    if config.programs.activate is False and needed:
        findings.problems.append(
            f"contrast {listing(needed)}: `trait` and `adjust` test programs, which are turned off. "
            "Remove them, or `activate: false` under `programs`."
        )
    if config.programs.activate or (config.programs.activate is None and len(seen) > 1):
        try:
            require_one_study(project, seen)
        except InputError as error:
            if config.programs.activate or needed:
                findings.problems.append(f"programs: {error}")
            else:
                findings.notes.append(f"No programs are found, because {error}")
        else:
            findings.has_programs = True
            findings.notes += study_notes(findings.samples, seen)
            columns = [column for sample in seen.values() for column in sample.columns]
            if config.labels and config.labels not in columns:
                remedy = suggestion(config.labels, dict.fromkeys(columns))
                findings.problems.append(
                    f"`labels`: no cells have a column '{config.labels}'. {remedy}"
                )


def _inspect_contrasts(project: Project, seen: dict[str, Seen], findings: Findings) -> None:
    rows = []
    for name, contrast in project.config.contrasts.items():
        members = [project.samples_of(name, c) for c in contrast.conditions or [""]]
        if all(names and seen.keys() >= set(names) for names in members):
            with _noting(findings.problems, f"contrast '{name}'"):
                # A misspelt label would otherwise be reported as a condition of too few cells.
                if project.is_by_cell(name):
                    describe_design(project, name, seen)
                own, too_small = inspect_comparisons(project, name, seen)
                rows += own
                findings.notes.append(f"Contrast '{name}': {describe_design(project, name, seen)}.")
                if too_small:
                    findings.notes.append(
                        f"Contrast '{name}': DiCoLo leaves out {listing(too_small, 50)}, with fewer "
                        f"than {project.config.min_sample_cells} cells in a condition."
                    )
    findings.contrasts = pd.DataFrame(rows, columns=COMPARISON_COLUMNS)
    for column in ("condition", "donor"):
        filled = project.column(column) or project.samples
        if project.config.contrasts and (blank := [s for s in project.samples if s not in filled]):
            meaning = "is compared with none" if column == "condition" else "is its own donor"
            findings.notes.append(f"Sample {listing(blank)} has no {column}, and {meaning}.")
    if unused := sorted(project.own_columns.keys() - project.config.used_columns()):
        findings.notes.append(
            f"No contrast uses the sheet's column {listing(unused)}. Samples are paired only by a "
            "column called 'donor'."
        )


class _Survey:
    """What reading the files shows, gathered file by file."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.problems: list[str] = []
        self.rows: dict[str, dict[str, Any]] = {}
        self.seen: dict[str, Seen] = {}
        self.noted: dict[str, list[str]] = {}  # the samples that each note is true of
        self.labels: dict[str, set[str]] = {}  # of the subsets' columns, in any file

    def add_file(self, samples: list[Sample]) -> None:
        whole = read(**samples[0].source())
        kind, names = kind_of(whole.X, whole.obs), [sample.sample for sample in samples]
        for note in [*whole.uns[NOTES], *cells_of_no_sample(whole.obs, samples)]:
            self.noted.setdefault(note, []).extend(names)
        for subset in self.project.config.subsets.values():
            for column, labels in labels_for(whole.obs, subset).items():
                self.labels.setdefault(column, set()).update(labels)
        for sample, name in zip(samples, names, strict=True):
            with _noting(self.problems, f"sample '{name}'"):
                raw = cells_of_sample(whole, sample.split(), self.project.subset(sample.subset))
                self.rows[name], self.seen[name], notes = inspect_sample(
                    self.project, sample, raw, kind
                )
                for note in notes:
                    self.noted.setdefault(note, []).append(name)

    def check_subsets(self) -> None:
        config = self.project.config
        used = {sample.subset for sample in self.project.samples.values()}
        used |= {contrast.subset for contrast in config.contrasts.values()}
        for name in filter(used.__contains__, config.subsets):
            with _noting(self.problems, f"subset '{name}'"):
                require_labels(config.subsets[name], self.labels)

    def check_gene_sets(self, path: str, are_scored: bool) -> Iterator[str]:
        sets, lower = gene_sets_and_lower(Path(path))
        if lower:
            yield f"{path}: {lower:,} genes are lower in their group, not higher, and are left out."
        for name, sample in self.seen.items():
            matched = matched_sets(sets, sample.genes) if are_scored else {}
            if not any(matched.values()):
                with concerning(f"sample '{name}'"):
                    require_matching_names(sets, sample.genes)
            if unscored := [key for key, genes in matched.items() if not genes]:
                note = f"The signatures {listing(unscored)} are not scored: most genes are missing."
                self.noted.setdefault(note, []).append(name)

    def notes(self) -> list[str]:
        def subject(names: list[str]) -> str:
            is_all = len(set(names)) == len(self.project.samples) > 1
            return "All samples" if is_all else f"Sample {listing(dict.fromkeys(names), 4)}"

        return [f"{subject(names)}: {note}" for note, names in self.noted.items()]


def check_project(project: Project) -> Findings:
    """Read each file once, and check it against the samples and contrasts that use it."""
    survey, config = _Survey(project), project.config
    problems, rows, seen = survey.problems, survey.rows, survey.seen
    notes: list[str] = []
    for source in dict.fromkeys(map(project.source_of, project.samples)):
        samples = [project.samples[name] for name in project.sharing(source)]
        with _noting(problems, f"sample {listing((sample.sample for sample in samples), 4)}"):
            survey.add_file(samples)
    if not problems:
        survey.check_subsets()
        known = set().union(*(sample.genes for sample in seen.values()))
        with _noting(problems, "`genes`"):
            require_known("the list", config.genes if seen else (), known)
    for paths, are_scored in ((config.signatures, True), (config.enrichment.gene_sets, False)):
        for path in filter(os.path.exists, paths.values()):
            with _noting(problems, f"gene sets {path}"):
                notes += survey.check_gene_sets(path, are_scored)
    names = pd.Index([name for name in project.samples if name in rows], name="sample")
    table = pd.DataFrame([rows[name] for name in names], names, SAMPLE_COLUMNS)
    findings = Findings(table, problems, notes=survey.notes() + notes)
    if seen and len(seen) == len(project.samples):
        _inspect_study(project, seen, findings)
    _inspect_contrasts(project, seen, findings)
    has_work = findings.has_programs or len(findings.contrasts) or table["analysed"].any()
    if rows and not (problems or has_work):
        sizes = ", ".join(f"'{name}' has {row['usable_cells']}" for name, row in rows.items())
        if table["usable_cells"].max() >= config.min_sample_cells:
            problems += [
                f"sample '{name}': {row['left_out_because']}" for name, row in rows.items()
            ]
        else:
            problems.append(
                f"too few cells: no sample has {config.min_sample_cells} usable ones ({sizes}). "
                "Lower `min_sample_cells` (as in --config min_sample_cells=50), or loosen the QC limits."
            )
    return findings
