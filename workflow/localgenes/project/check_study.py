"""The checks that span samples: of the study's programs, and of each contrast."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from localgenes.design.model import FEWEST_CELLS
from localgenes.design.sheet import contrast_design
from localgenes.errors import InputError, concerning, listing, require_known
from localgenes.io.kinds import Kind
from localgenes.io.spelling import respellings
from localgenes.preprocessing.cells import MIN_CELLS, require_cells
from localgenes.preprocessing.pooling import in_one_spelling, require_one_scale, united_genes
from localgenes.project.comparisons import Comparison, comparisons_of
from localgenes.project.project import Project
from localgenes.settings import MAX_PAIRWISE_GENES

COMPARISON_COLUMNS = ["contrast", "condition", "samples", "cells", "genes", "shared_genes"]
_SHALLOW = 0.25


@dataclass
class Seen:
    """What these checks need of a sample, once its matrix is gone.

    `cells` has, for each contrast, its cells' `condition` and `label`, and whether they are `usable`.
    """

    kind: Kind
    genes: pd.Index
    embeddings: dict[str, int]  # each one's dimensions
    columns: list[str]
    usable: int
    cells: dict[str, pd.DataFrame]


def require_one_study(project: Project, seen: Mapping[str, Seen]) -> None:
    """Refuse samples that cannot be pooled to find programs."""
    united_genes({name: sample.genes for name, sample in seen.items()})
    require_one_scale({name: sample.kind for name, sample in seen.items() if sample.usable})
    embedding = project.program_settings()["embedding"]
    if lacking := [name for name, sample in seen.items() if embedding not in sample.embeddings]:
        raise InputError(
            f"sample {listing(lacking)} has no embedding '{embedding}'. "
            "Set `embedding: X_pca` under `programs`."
        )
    if len({sample.embeddings[embedding] for sample in seen.values()}) > 1:
        raise InputError(
            f"the samples' '{embedding}' differ in their dimensions, so they share no axes. "
            "Set `embedding: X_pca` under `programs`."
        )
    if (cells := sum(sample.usable for sample in seen.values())) < MIN_CELLS:
        raise InputError(f"the samples have only {cells} usable cells. Supply more.")


def study_notes(samples: pd.DataFrame, seen: Mapping[str, Seen]) -> Iterator[str]:
    """What pooling costs the programs: genes that some samples lack, and depth."""
    genes = {name: sample.genes for name, sample in seen.items()}
    if right := respellings(genes):
        examples = listing((f"{wrong}' as '{own}" for wrong, own in right.items()), 3)
        yield f"Gene names that R or a spreadsheet changed in some files are read back: {examples}."
    united = united_genes(genes)
    if lacking := np.any(
        [~united.isin(own) for own in in_one_spelling(genes).values()], axis=0
    ).sum():
        yield (
            f"{lacking:,} of the {len(united):,} genes are not in every sample's file. They are kept, "
            "but a sample that lacks a gene is not taken to have it off. Files with all genes lose least."
        )
    depth = samples.loc[samples["usable_cells"] >= FEWEST_CELLS, "median_counts"].astype(float)
    if (shallow := depth < depth.median() * _SHALLOW).any():
        yield (
            f"Sample {listing(depth.index[shallow])} has under a quarter of the usual counts per cell. "
            "Programs are read at the lowest depth in all samples, so leaving it out would sharpen them."
        )


def _cells_of(name: str, seen: Mapping[str, Seen]) -> pd.DataFrame:
    parts = {sample: own.cells[name] for sample, own in seen.items() if name in own.cells}
    if not parts:
        raise InputError("its samples have no cells. Check their `subset`.")
    return pd.concat(parts, names=["sample"]).reset_index("sample")


def describe_design(project: Project, name: str, seen: Mapping[str, Seen]) -> str:
    """A contrast's model in words. Refuses one that is confounded or incomplete."""
    contrast, cells = project.config.contrasts[name], _cells_of(name, seen)
    cells = cells.loc[cells["usable"].to_numpy(), ["sample", "condition"]]
    if cells.empty:
        raise InputError("no usable cell is in its subset. Check `subset`.")
    if not project.is_by_cell(name):
        cells = cells[["sample"]]
    design = contrast_design(
        pd.DataFrame.from_dict(project.sheet_for(name), orient="index"),
        cells.assign(donor=cells["sample"]),
        project.variable_of(name),
        contrast.conditions,
        contrast.adjust,
    )
    return design.describe()


def _rows_of(
    project: Project, comparison: Comparison, cells: pd.DataFrame, seen: Mapping[str, Seen]
) -> Iterator[tuple]:
    contrast = project.config.contrasts[comparison.contrast]
    members = {
        condition: {s: seen[s] for s in project.samples_of(comparison.contrast, condition)}
        for condition in comparison.conditions
    }
    genes = {
        condition: united_genes({sample: own.genes for sample, own in parts.items()})
        for condition, parts in members.items()
    }
    united_genes(genes)
    shared = pd.Index.intersection(*in_one_spelling(genes).values())
    require_known("`include`", contrast.include, pd.Index.union(*genes.values()))
    for condition, parts in members.items():
        require_one_scale({sample: own.kind for sample, own in parts.items()})
        usable = cells.loc[(cells["condition"] == condition).to_numpy(), "usable"].to_numpy(bool)
        subset = f", subset '{contrast.subset}'" if contrast.subset else ""
        with concerning(f"condition '{condition}'{subset}"):
            require_cells(usable)
            project.config.dicolo.require_room_for(int(usable.sum()))
        yield (
            comparison.name,
            condition,
            len(parts),
            usable.sum(),
            len(genes[condition]),
            len(shared),
        )


def inspect_comparisons(
    project: Project, name: str, seen: Mapping[str, Seen]
) -> tuple[list[tuple], list[str]]:
    """A row for each condition of each of DiCoLo's comparisons, and the types with too few cells."""
    contrast, cells = project.config.contrasts[name], _cells_of(name, seen)
    if len(set(contrast.include)) > MAX_PAIRWISE_GENES:
        raise InputError(
            f"`include` has more than {MAX_PAIRWISE_GENES:,} genes, the limit. Shorten it."
        )
    rows: list[tuple] = []
    too_small = []
    for comparison in comparisons_of(name, contrast, sorted(cells["label"].dropna().unique())):
        own = cells if comparison.label is None else cells[cells["label"] == comparison.label]
        sizes = (
            own.groupby("condition")["usable"].sum().reindex(comparison.conditions, fill_value=0)
        )
        if comparison.label is None or sizes.min() >= project.config.min_sample_cells:
            rows += _rows_of(project, comparison, own, seen)
        else:
            too_small.append(comparison.label)
    return rows, list(dict.fromkeys(too_small))
