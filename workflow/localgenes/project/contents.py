"""Checksums of users' files, so that results follow what a file holds and not its date."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

STATE = Path(".snakemake/localgenes")


def write_whole(path: Path, text: str) -> None:
    """Write a file that no reader, and no kill, can find half done."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)


def digest_of(value: object) -> str:
    """A short name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksum(path: str) -> str:
    """The SHA-256 of a file, or a digest of a folder's files. It is read only when it has changed."""
    top = Path(path)
    files = sorted(filter(Path.is_file, top.rglob("*"))) if top.is_dir() else [top]
    try:
        # No copy or move can set back the time of a file's last change of status.
        stamp = digest_of([(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(os.stat, files)])
        known = STATE / "checksums" / digest_of([str(top.resolve()), stamp])
        if known.exists():
            return known.read_text()
        sums = {str(file.relative_to(top)): _sha256(file) for file in files}
    except OSError:  # the checks will explain
        return ""
    write_whole(known, result := digest_of(sums) if top.is_dir() else sums["."])
    return result


def checksums(paths: Iterable[str]) -> dict[str, str]:
    """By path."""
    return {path: checksum(path) for path in paths}


def without_braces(paths: Iterable[str]) -> list[str]:
    """Paths that Snakemake can take as inputs. It reads braces as wildcards, so those get a link."""
    usable = []
    for path in paths:
        if "{" in path:
            link = STATE / "links" / digest_of(path) / Path(path).name.replace("{", "(")
            link.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                link.symlink_to(path if os.path.isabs(path) else os.path.relpath(path, link.parent))
                os.utime(link, (0, 0), follow_symlinks=False)  # a new link is no new input
            path = str(link)
        usable.append(path)
    return usable
