"""An entry for each program, module and signature: its genes, maps, samples and gene sets."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.io.rule_files import read_table
from localgenes.modules.activity import matched_sets
from localgenes.programs.tables import is_faint
from localgenes.report.cells import Cells, Maps
from localgenes.report.findings import describe_program, found_in, module_item, sample_module_item
from localgenes.report.results import DirectionResults, Results, SampleResults
from localgenes.report.tables import table_of
from localgenes.report.words import Item, genes_in_name

Entry = dict[str, Any]
TEST_COLUMNS = "comparison cells measure effect low high q_value agreeing_donors donors note"
_ON = "Dark places are cells that have it on."
_MEASURES = {
    "level": "level (log2 counts per million)",
    "share": "share of cells that have it on",
    "co-localization": "co-localization of its genes",
}


def _entry(item: Item, genes: pd.Index | list[str], sets: pd.DataFrame, **parts: Any) -> Entry:
    sets = sets[["term", "collection", "q_value", "fold", "genes"]]
    described = {"genes": list(genes), "sets": table_of(sets, genes="genes in common")}
    return item._asdict() | described | parts


def _by_sample(run: Results, values: pd.DataFrame) -> dict[str, Any]:
    """`values` has a row for each `sample`."""
    known = run.sheet.reindex(columns=["donor", "condition"]).drop(
        columns=values.columns, errors="ignore"
    )
    table = values.join(known, on="sample")
    first = ["sample", "donor", "condition"]
    table = table_of(table[[*first, *table.columns.drop(first)]])
    return table | {
        "measures": {name: own for name, own in _MEASURES.items() if name in table["columns"]}
    }


def tests_of(run: Results) -> pd.DataFrame:
    """All contrasts' tests of the programs."""
    parts = [own.changes.assign(contrast=own.name) for own in run.changes if len(own.changes)]
    if not parts:
        return pd.DataFrame(columns=["program", *TEST_COLUMNS.split()])
    tests = pd.concat(parts).sort_values("p_value", kind="stable")
    if len(parts) > 1:
        tests["comparison"] = tests["contrast"] + ": " + tests["comparison"]
    return tests.assign(note=is_faint(tests).map({True: "nearly off here"}))


def program_entries(run: Results, study: Cells) -> list[Entry]:
    """By their numbers."""
    summary: pd.DataFrame = run.programs
    genes = read_table(run.programs_folder / "genes.tsv")
    by_sample = read_table(run.programs_folder / "by_sample.tsv", index=False)
    columns = [f"program_{number}" for number in summary.index]
    activity = read_table(run.folder / "handover/study/cells.tsv", columns=["cell", *columns])
    maps, tests = (
        study.tiles.panels(activity[columns].to_numpy(), study.by_condition(run)),
        tests_of(run),
    )
    return [
        _entry(
            Item(
                f"{number}. {genes_in_name(row['name'])}",
                f"program-{number}",
                describe_program(row, len(run.checks)),
            ),
            genes.index[genes["program"] == number],
            run.program_sets[run.program_sets["module"] == number],
            kind="program",
            maps=[{"panels": panels, "note": _ON}],
            samples=_by_sample(
                run, by_sample[by_sample["program"] == number].drop(columns="program")
            ),
            tests=table_of(tests.loc[tests["program"] == number, TEST_COLUMNS.split()]),
        )
        for (number, row), panels in zip(summary.iterrows(), maps, strict=True)
    ]


def _panels(cells: Cells, values: pd.DataFrame, title: str) -> list[list[dict[str, str]]]:
    """One map for each column of `values`, which has some of the cells."""
    among = cells.tiles.cells.isin(values.index)
    return cells.tiles.panels(
        values.reindex(cells.tiles.cells).fillna(0).to_numpy(), {title: among}
    )


def direction_entries(
    run: Results, side: DirectionResults, other: DirectionResults, maps: Maps, title: str
) -> list[Entry]:
    """DiCoLo's modules of one condition, the surest first."""
    on = read_table(side.folder / "on.tsv", index=False)
    on = on.set_axis(on["cell"] + ":" + on["sample"])  # as pooling names the cells
    columns = list(map(str, side.modules.index))
    here, there = (
        _panels(
            maps.study or maps.own[own.anchor],
            on.loc[on["condition"] == own.name, columns],
            own.name,
        )
        for own in (side, other)
    )
    return [
        _entry(
            module_item(side, number),
            side.genes.index[side.genes["module"] == number],
            side.enriched[side.enriched["module"] == number],
            kind=f"module of the contrast {title}",
            maps=[{"panels": first + second, "note": _ON}],
            samples=_by_sample(
                run, side.support[side.support["module"] == number].drop(columns="module")
            ),
            tests=table_of(
                side.modules.loc[[number]].filter(
                    ["effect", "q_value", "sample_q_value", "replication"]
                ),
                effect="gain in co-localization",
                q_value="q, in held-out cells",
                sample_q_value="q, across donors",
            ),
        )
        for number, first, second in zip(side.modules.index, here, there, strict=True)
    ]


class Catalogue:
    """The samples' modules and the user's signatures, each as it is found in every sample."""

    def __init__(self, run: Results, maps: Maps, study: AnnData | None) -> None:
        self._run, self._maps = run, maps
        listed = read_table(run.across_folder / "catalogue.tsv").groupby("module", sort=False)
        self.sets = {name: list(own.index) for name, own in listed}
        self._expression: dict[Any, list[dict]] = {}
        if maps.study and study is not None and self.sets:
            matched = matched_sets(self.sets, study.var_names)
            members = sparse.csr_matrix([study.var_names.isin(own) for own in matched.values()])
            sums = study.X @ members.T.astype(np.float32)
            panels = maps.study.tiles.panels(sums, maps.study.by_condition(run), is_relative=True)
            self._expression = dict(zip(self.sets, panels, strict=True))

    def _activity(
        self, sample: SampleResults, activity: pd.DataFrame
    ) -> list[list[dict[str, str]]]:
        if self._maps.study:
            activity = activity.set_axis(activity.index + f":{sample.name}")
        return _panels(self._maps.study or self._maps.own[sample.anchor], activity, sample.name)

    def _entry(
        self, name: str, item: Item, sets: pd.DataFrame, kind: str, panels: list[dict]
    ) -> Entry:
        shares = self._run.across.loc[name].filter(regex="^share:").astype(float)  # type: ignore[union-attr]
        table = pd.DataFrame(
            {"sample": shares.index.str.removeprefix("share:"), "share": shares.array}
        )
        maps = [{"panels": panels, "note": _ON}] if panels else []
        if name in self._expression:
            note = (
                "Dark places are cells that express its genes most. All conditions share one scale."
            )
            maps.append({"panels": self._expression[name], "note": note})
        return _entry(
            item, self.sets[name], sets, kind=kind, maps=maps, samples=_by_sample(self._run, table)
        )

    def module_entries(self, sample: SampleResults) -> list[Entry]:
        """One sample's modules."""
        activity = read_table(sample.folder / "activity.tsv")[list(map(str, sample.modules.index))]
        entries = []
        for number, panels in zip(
            sample.modules.index, self._activity(sample, activity), strict=True
        ):
            name, item = f"{sample.name}:{number}", sample_module_item(sample, number, self._run)
            sets = sample.enriched[sample.enriched["module"] == number]
            entries.append(self._entry(name, item, sets, "module of one sample", panels))
        return entries

    def signature_entries(self) -> list[Entry]:
        """The config's signatures."""
        run = self._run
        names = [name for name in self.sets if name.partition(":")[0] in run.config.signatures]
        panels: dict[str, list[dict]] = {name: [] for name in names}
        for sample in run.samples if names and not self._maps.study else ():
            path = run.across_folder / "samples" / sample.name / "activity.tsv"
            activity = read_table(path, columns=["cell", *names])[names]
            for name, own in zip(names, self._activity(sample, activity), strict=True):
                panels[name] += own
        return [
            self._entry(
                name,
                Item(
                    name,
                    f"signature-{k}",
                    f"has {len(self.sets[name])} genes. {found_in(run.across.loc[name])}",  # type: ignore[union-attr]
                ),
                run.program_sets[:0],
                "signature",
                panels[name],
            )
            for k, name in enumerate(names, start=1)
        ]
