"""A finished run's tables, as the report shows them."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from localgenes.io.rule_files import read_table
from localgenes.markers.eligible import leading_genes
from localgenes.numerics.multiple_testing import SIGNIFICANT
from localgenes.report.configured import Configured, Pair

_LEADING_GENES = 8


def _enriched(folder: Path, files: Collection[Path]) -> pd.DataFrame:
    """The significant gene sets of a folder's modules, each one's best first."""
    if folder / "enrichment.tsv" not in files:
        return pd.DataFrame(columns=["module", "collection", "term", "q_value", "fold", "genes"])
    terms = read_table(folder / "enrichment.tsv", index=False)
    return terms[terms["q_value"] < SIGNIFICANT]


class _Modules:
    """A folder of results that has genes, modules and perhaps their enrichment."""

    def __init__(self, name: str, folder: Path, modules_file: str, files: Collection[Path]) -> None:
        self.name, self.folder = name, folder
        self.genes, self.modules = (
            read_table(folder / "genes.tsv"),
            read_table(folder / modules_file),
        )
        self.enriched = _enriched(folder, files)
        self.modules["best_gene_set"] = self.enriched.groupby("module")["term"].first()


class SampleResults(_Modules):
    """LMD on one sample."""

    def __init__(self, name: str, anchor: str, results: Path, files: Collection[Path]) -> None:
        super().__init__(name, results / "lmd" / name, "module_summary.tsv", files)
        self.cells_folder, self.anchor = results / "samples" / name, anchor
        self.unscored = read_table(self.folder / "unscored.tsv")
        self.genes = self.genes.join(read_table(self.folder / "modules.tsv"))
        self.leading = leading_genes(
            self.genes, self.genes, min(len(self.modules) or _LEADING_GENES, _LEADING_GENES)
        )
        types = read_table(self.folder / "cell_types.tsv", index=False)
        specific = types[types["specific"].astype(bool)].sort_values("jaccard", ascending=False)
        self.modules["cell_type"] = specific.groupby("module")["label"].first()


class DirectionResults(_Modules):
    """DiCoLo for one condition against the other."""

    def __init__(
        self, name: str, other: str, anchor: str, folder: Path, files: Collection[Path]
    ) -> None:
        super().__init__(name, folder / name, "modules.tsv", files)
        self.other, self.support = other, read_table(self.folder / "support.tsv", index=False)
        self.anchor, self.is_tested = anchor, "significant" in self.modules
        self.significant = self.modules[:0]
        if self.is_tested:
            self.modules = self.modules.sort_values(
                ["significant", "q_value"], ascending=[False, True]
            )
            self.significant = self.modules[self.modules["significant"].astype(bool)]


@dataclass
class ContrastResults:
    """Both directions of one of DiCoLo's comparisons."""

    name: str
    anchor: str
    directions: list[DirectionResults]


class ChangeResults:
    """The tests of the programs in one contrast."""

    def __init__(self, name: str, anchor: str, folder: Path) -> None:
        self.name, self.anchor, self.folder = name, anchor, folder / name
        self.changes = read_table(folder / f"{name}.tsv", index=False)


class Results:
    """All that a run wrote. `files` are its outputs, so that leftovers of older runs are not shown."""

    def __init__(
        self,
        config: Configured,
        sheet: pd.DataFrame,
        pair_in: Callable[[str], Pair],
        files: Collection[Path],
    ) -> None:
        self.folder = results = Path(config.results)
        self.config, self.files, self.sheet = config, files, sheet
        self.checks = read_table(results / "checks/samples.tsv")
        self.samples = [
            SampleResults(name, f"sample-{k}", results, files)
            for k, name in enumerate(self.checks.index[self.checks["analysed"]], start=1)
        ]
        self.contrasts = []
        for k, name in enumerate(read_table(results / "checks/contrasts.tsv").index.unique(), 1):
            pair, folder = pair_in(name), results / "dicolo" / name
            directions = [
                DirectionResults(own, other, f"contrast-{k}{side}", folder, files)
                for side, (own, other) in (("a", pair.conditions), ("b", pair.conditions[::-1]))
            ]
            self.contrasts.append(ContrastResults(pair.title, f"contrast-{k}", directions))
        study = json.loads((results / "checks/study.json").read_text(encoding="utf-8"))
        self.notes, self.programs_folder = study["notes"], results / "programs"
        self.programs = read_table(results / "programs/summary.tsv") if study["programs"] else None
        self.program_sets = _enriched(self.programs_folder, files)
        self.changes = [
            ChangeResults(name, f"changes-{k}", results / "programs/changes")
            for k, name in enumerate(config.contrasts if study["programs"] else (), start=1)
        ]
        self.across_folder = results / "across"
        self.across = read_table(self.across_folder / "modules.tsv") if self.samples else None
