"""Memory and run time to ask a cluster for, from the size of a job's input."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple


class Need(NamedTuple):
    """A base, and an amount for each gigabyte of input, on one thread."""

    megabytes: int
    megabytes_per_gb: int
    minutes: int
    minutes_per_gb: int


# Measured peaks and times with room to spare; docs/cluster.md has the measurements.
NEEDS = {
    "read": Need(1000, 3000, 10, 2),
    "preprocess": Need(1000, 3000, 10, 2),
    "cells": Need(1000, 200, 10, 3),
    "genes": Need(1500, 1400, 10, 6),
    "contrast": Need(2000, 2500, 15, 5),
    "search": Need(3000, 4000, 15, 5),
    "transport": Need(1000, 8000, 90, 3000),
    "trial": Need(4000, 40_000, 60, 3000),
    "small": Need(1500, 1500, 10, 1),
    "report": Need(2500, 1400, 10, 2),
}
# A compressed file, or a table, takes this many times its size once it is read.
_EXPANSION = {
    ".gz": 8,
    ".bz2": 12,
    ".rds": 8,
    ".rda": 8,
    ".rdata": 8,
    ".robj": 8,
    ".h5": 6,
    ".loom": 6,
}
_COMPRESSED_H5AD = 4


def _gigabytes(paths: Any, from_users: bool) -> float:
    total = 0.0
    # Until the checks have run, Snakemake gives one path in place of a list that depends on them.
    for path in map(Path, [paths] if isinstance(paths, str) else paths):
        factor = _EXPANSION.get(path.suffix.lower(), _COMPRESSED_H5AD) if from_users else 1
        total += factor * path.stat().st_size / 1e9
    return total


def resources_for(kind: str) -> dict[str, Callable[..., int]]:
    """A rule's `mem_mb` and `runtime`. Each retry doubles both."""
    need = NEEDS[kind]

    def estimate(base: int, per_gb: int) -> Callable[..., int]:
        return lambda wildcards, input, attempt: int(
            (base + per_gb * _gigabytes(getattr(input, "counts", input), kind == "read"))
            * 2 ** (attempt - 1)
        )

    return {"mem_mb": estimate(*need[:2]), "runtime": estimate(*need[2:])}
