"""The folder of results: no input among them, no leftovers, and no lock of a run that was killed."""

import fcntl
import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from localgenes.errors import InputError
from localgenes.project.contents import STATE, digest_of

_LOCKS = Path(".snakemake/locks")


def require_inputs_apart(folder: str, inputs: Iterable[str], outputs: Sequence[re.Pattern]) -> None:
    """Refuse an input that lies where a rule writes, under whichever name or link."""
    real = Path(folder).resolve()
    for path in inputs:
        if (own := Path(path).resolve()).is_relative_to(real):
            name = f"{folder}/{own.relative_to(real)}"
            if any(pattern.fullmatch(name) for pattern in outputs):
                raise InputError(
                    f"the input {path} is among the results in {folder}, which this run would replace. "
                    "Name a new folder with --config results=FOLDER, or copy the file out of this one."
                )


def remove_leftovers(
    folders: Iterable[str], outputs: Sequence[re.Pattern], current: Collection[str]
) -> None:
    """Delete what rules once wrote in `folders` and no longer do. Users' own files stay."""
    for top in folders:
        emptied = set()
        for folder, _, names in os.walk(top, topdown=False):
            for path in (f"{folder}/{name}" for name in names):
                if path not in current and any(pattern.fullmatch(path) for pattern in outputs):
                    os.unlink(path)
                    emptied.add(folder)
            if folder in emptied and not os.listdir(folder):
                os.rmdir(folder)
                emptied.add(os.path.dirname(folder))


def claim(folder: str) -> IO:
    """Lift Snakemake's locks on `folder` if no live run holds them. Keep the returned file open.

    Every run holds a shared lock of the system's, which ends with its process however it dies.
    """
    STATE.mkdir(parents=True, exist_ok=True)
    held = (STATE / f"{digest_of(str(Path(folder).resolve()))}.live").open("a+")
    # This fails beside a live run, and on a file system without locks.
    with suppress(OSError):
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        for lock in _LOCKS.glob("*.output.lock"):
            if any(line.startswith(f"{folder}/") for line in lock.read_text().splitlines()):
                lock.with_name(lock.name.replace("output", "input")).unlink(missing_ok=True)
                lock.unlink()
    with suppress(OSError):
        fcntl.flock(held, fcntl.LOCK_SH)
    return held
