"""A fingerprint of the package code that a script runs, so that editing it reruns the rule."""

import ast
import functools
import hashlib
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# Their values reach a rule as params, which Snakemake compares itself.
_IGNORED = {_PACKAGE / "settings.py"}


@functools.cache
def _imported_files(source: Path) -> frozenset[Path]:
    names = set()
    for node in ast.walk(ast.parse(source.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            names |= {node.module or "", *(f"{node.module}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
    parts = [name.split(".")[1:] for name in names if name.startswith("localgenes.")]
    files = {_PACKAGE.joinpath(*path).with_suffix(".py") for path in parts}
    return frozenset(file for file in files - _IGNORED if file.is_file())


def code_digest(script: Path) -> str:
    """A digest of `script` and of every module of the package that it imports, however indirectly."""
    files, pending = set(), {script}
    while pending:
        files |= pending
        pending = set().union(*map(_imported_files, pending)) - files
    digests = sorted(hashlib.sha256(file.read_bytes()).digest() for file in files)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]
