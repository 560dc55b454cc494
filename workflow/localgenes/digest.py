"""A fingerprint of the package code that a file runs, so that editing it reruns a rule or a compiler."""

import functools
import hashlib
import re
from pathlib import Path

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^\s*from localgenes([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@functools.cache
def _read(source: Path) -> tuple[bytes, frozenset[Path]]:
    """A file's digest, and the package's files that it imports."""
    text, files = source.read_text(encoding="utf-8"), set()
    for module, names in _IMPORT.findall(text):
        path = _PACKAGE.joinpath(*module.split("."))
        files.add(path.with_suffix(".py"))
        if path.is_dir():
            files |= {path / f"{name}.py" for name in re.findall(r"\w+", names)}
    return hashlib.sha256(text.encode()).digest(), frozenset(filter(Path.is_file, files))


def code_digest(*sources: Path) -> str:
    """A digest of `sources` and of every module of the package that they import, however indirectly."""
    files, pending = set(), set(sources)
    while pending:
        files |= pending
        pending = set().union(*(_read(file)[1] for file in pending)) - files
    return hashlib.sha256(b"".join(sorted(_read(file)[0] for file in files))).hexdigest()[:16]
