"""What made a folder of results. It is kept with them, since Snakemake's own records are not."""

import csv
import json
import os
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from localgenes import __version__
from localgenes.errors import InputError, listing
from localgenes.project.contents import STATE, digest_of, write_whole
from localgenes.project.project import Project

# Where the results are, and how jobs are divided, changes none of them.
_NOT_SETTINGS = {"samples", "results", "overwrite", "transport"}


class Record:
    """The `run.json` of the last run that started in a folder, beside that of the run to come.

    Snakemake compares settings and checksums only for results that it has records of. When it has
    none and something has changed, `marker` gets the present time: it is an input of the first
    rules, so all older results are made again.
    """

    def __init__(
        self, project: Project, contents: Mapping[str, str], code: str, configs: Sequence[str]
    ) -> None:
        self._config, folder = project.config, project.config.results_folder()
        self._folder, self._path = Path(folder), Path(folder, "run.json")
        self.marker = STATE / f"{digest_of(folder)}.valid"
        self._before = json.loads(self._path.read_bytes()) if self._path.exists() else {}
        self._made_by = {
            "version": __version__,
            "code": code,
            "settings": project.config.model_dump(mode="json", exclude=_NOT_SETTINGS),
            "samples": [row.model_dump(mode="json") for row in project.samples.values()],
            "columns": project.own_columns,
            "sha256": dict(contents),
        }
        own = {name: row.files()[0] for name, row in project.samples.items()}
        self._analysis: dict[str, Any] = {
            "config": configs[0] if configs else None,
            # The demo's files have no checksum, and are nobody's analysis.
            "samples": {
                name: [own[name], contents[own[name]]] for name in own if own[name] in contents
            },
            "settings": digest_of(project.config.model_dump(exclude=_NOT_SETTINGS | {"benchmark"})),
        }
        self._state: dict[str, Any] = {}

    def _difference(self) -> str | None:
        """How the folder's results show that they are of another analysis."""
        before, now = self._before.get("analysis"), self._analysis
        if not before and (checks := self._folder / "checks/samples.tsv").exists():
            with checks.open(encoding="utf-8") as file:
                names = [row["sample"] for row in csv.DictReader(file, delimiter="\t")]
            is_other = now["samples"].keys().isdisjoint(names)
            return f"of the samples {listing(names, 4)}" if is_other else None
        if not (before and before["samples"]):
            return None
        old, new = (
            {mark for own in side["samples"].values() for mark in own} for side in (before, now)
        )
        if old.isdisjoint(new):
            return f"of the samples {listing(before['samples'], 4)}"
        if before["config"] == now["config"]:
            return None
        if lost := [name for name, marks in before["samples"].items() if new.isdisjoint(marks)]:
            return f"that also has the samples {listing(lost, 4)}"
        config = Path(before["config"] or "")
        is_kept = config.is_file() and not config.is_relative_to(STATE)
        return f"that of {config}" if is_kept and before["settings"] != now["settings"] else None

    def require_same_analysis(self) -> None:
        """Refuse to replace the results of another analysis unasked."""
        if (
            self._made_by["samples"]
            and not self._config.overwrite
            and (other := self._difference())
        ):
            raise InputError(
                f"{self._folder} holds the results of another analysis, {other}. Name a new folder "
                "with --config results=FOLDER, or replace them with --config overwrite=true."
            )

    def date_the_results(self) -> None:
        """Set `marker` to the time before which no result can be trusted."""
        known = json.loads(self.marker.read_bytes()) if self.marker.exists() else None
        before = self._before.get("state")
        is_unchanged = self._before.get("made_by") == self._made_by
        # A workflow that includes this one as a module writes no run.json.
        is_on_record = known and known["id"] and known == (before or known)
        if is_on_record:
            self._state = known or {}
        elif is_unchanged and before:
            self._state = {"id": None, "since": before["since"]}
        else:
            # By the file system's clock, which on a cluster is not this machine's.
            write_whole(self.marker, json.dumps(known))
            self._state = {"id": uuid.uuid4().hex, "since": self.marker.stat().st_mtime}
        if self._state != known:
            write_whole(self.marker, json.dumps(self._state))
        os.utime(self.marker, (self._state["since"],) * 2)

    def write(self) -> None:
        """Note that the run starts."""
        analysis = self._analysis if self._made_by["samples"] else self._before.get("analysis")
        record = {"made_by": self._made_by, "analysis": analysis, "state": self._state}
        write_whole(self._path, json.dumps(record, indent=1, ensure_ascii=False) + "\n")
