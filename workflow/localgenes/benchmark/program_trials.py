"""Trials of a study's programs: do their changes hold on real donors, and do they come again?"""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from anndata import AnnData

from localgenes.benchmark.simulation import a_third, random_halves, thinned
from localgenes.benchmark.trial import Rows, Run
from localgenes.preprocessing.cells import labels_of
from localgenes.preprocessing.pooling import pool
from localgenes.programs.changes import program_changes
from localgenes.programs.find import Programs, find_programs, measure_programs
from localgenes.programs.readings import Readings
from localgenes.programs.tables import ALL_CELLS

_LABELINGS = 100
_MATCHED = 0.5  # the cosine above which two programs count as the same
_ALTERED = " altered"
ALTERATIONS: dict[str, Callable[[AnnData, int], AnnData]] = {
    "alike": lambda raw, _: raw,
    "half the depth": lambda raw, seed: thinned(raw, 0.5, seed),
    "a third of the cells": a_third,
}


def _programs(run: Run, samples: Mapping[str, AnnData], seed: int | None = None) -> Programs:
    return find_programs(
        run.preprocessed(pool(samples)),
        labels=run.described().labels,
        seed=run.seed if seed is None else seed,
        threads=run.threads,
        **run.settings.get("programs", {}),
    )


def false_findings(run: Run, alteration: str, labelings: int) -> dict[str, float]:
    """The share of random labelings with any finding, when one group's samples are altered.

    The programs come from a study with half of its samples altered. They are measured in both
    versions of every sample, so that no labeling needs new ones.
    """
    samples, rng = run.samples(), np.random.default_rng(run.seed)
    altered = {
        name + _ALTERED: ALTERATIONS[alteration](raw, run.seed) for name, raw in samples.items()
    }
    both = samples | altered

    def labeling(first: int, second: int) -> pd.DataFrame:
        order = rng.permutation(list(samples))
        names = [*(name + _ALTERED for name in order[:first]), *order[first : first + second]]
        return pd.DataFrame({"group": ["a"] * first + ["b"] * second}, names)

    half = len(samples) // 2
    splits = {"3 against 3": (3, 3), "largest split": (half, len(samples) - half)}
    found = _programs(run, {name: both[name] for name in labeling(*splits["largest split"]).index})
    programs = measure_programs(
        run.preprocessed(pool(both)),
        found.genes,
        found.markers,
        run.described().labels,
        run.threads,
    )

    def has_finding(sheet: pd.DataFrame) -> bool:
        return program_changes(programs, sheet, "group", levels=("a", "b"))["significant"].any()

    return {
        name: float(np.mean([has_finding(labeling(*sizes)) for _ in range(labelings)]))
        for name, sizes in splits.items()
    }


def relabelings(run: Run) -> Rows:
    """Random groups of real donors, alike or differing in depth or in their number of cells."""
    return [
        {"arm": f"{split_name}, {alteration}", "measure": "any_significant", "value": share}
        for alteration in ALTERATIONS
        for split_name, share in false_findings(run, alteration, _LABELINGS).items()
    ]


def halved_type(run: Run) -> Rows:
    """Each sample's cells in two random halves, one of which loses half of its commonest type."""
    column = run.described("labels").labels or ""
    commonest = labels_of(run.raw.obs, column).value_counts().index[0]
    rng, samples, rows = np.random.default_rng(run.seed), {}, {}
    for name, raw in run.samples().items():
        fewer, whole = random_halves(raw, run.seed)
        own = np.flatnonzero(labels_of(fewer.obs, column) == commonest)
        fewer = fewer[np.setdiff1d(np.arange(fewer.n_obs), rng.permutation(own)[::2])].copy()
        for group, part in (("fewer", fewer), ("whole", whole)):
            samples[f"{name} {group}"], rows[f"{name} {group}"] = part, (group, name)
    programs = _programs(run, samples)
    sheet = pd.DataFrame.from_dict(rows, orient="index", columns=["group", "donor"])
    changes = program_changes(programs, sheet, "group", levels=("fewer", "whole"))
    found = changes[changes["significant"]]
    marking = programs.summary.index[programs.summary["cell_type"] == commonest]
    in_all = found[(found["cells"] == ALL_CELLS) & found["program"].isin(marking)]
    values = {
        "share_falls_in_all_cells": ((in_all["measure"] == "share") & (in_all["effect"] < 0)).any(),
        "level_changes_within_the_type": (
            (found["measure"] == "level") & (found["cells"] == commonest)
        ).any(),
    }
    return [{"arm": "default", "measure": name, "value": float(v)} for name, v in values.items()]


def best_cosines(first: pd.DataFrame, second: pd.DataFrame) -> np.ndarray:
    """For each program of either table of genes, the cosine of its weights with the other's nearest."""
    weights = [genes.pivot(columns="program", values="weight") for genes in (first, second)]
    one, other = (w.fillna(0) / np.sqrt((w**2).sum()) for w in weights[0].align(weights[1], axis=0))
    cosines = one.to_numpy().T @ other.to_numpy()
    return np.concatenate([cosines.max(axis=axis, initial=0) for axis in (1, 0)])


def program_agreement(run: Run) -> Rows:
    """Programs from two halves of the donors, and from two seeds."""
    samples, column = run.samples(), run.described().donors
    donor_of = {
        name: labels_of(raw.obs, column).iloc[0] if column else name
        for name, raw in samples.items()
    }
    donors = np.random.default_rng(run.seed).permutation(sorted(set(donor_of.values())))
    pairs = {
        "halves of the donors": [
            _programs(run, {name: raw for name, raw in samples.items() if donor_of[name] in half})
            for half in (donors[::2], donors[1::2])
        ],
        "two seeds": [_programs(run, samples, 2 * run.seed + step) for step in (0, 1)],
    }
    rows, study = [], run.preprocessed(pool(samples))
    for arm, (first, second) in pairs.items():
        cosines = best_cosines(first.genes, second.genes)
        one, other = (Readings(study, own.genes, run.threads).activity for own in (first, second))
        alike = np.corrcoef(one.T, other.T)[: one.shape[1], one.shape[1] :]
        values = {
            "mean_activity_correlation": np.append(alike.max(axis=0), alike.max(axis=1)).mean(),
            "programs": len(cosines) / 2,
            "mean_cosine": cosines.mean(),
            "share_matched": (cosines > _MATCHED).mean(),
        }
        rows += [{"arm": arm, "measure": name, "value": value} for name, value in values.items()]
    return rows
