"""One cell of a benchmark's grid: what a method returned or why it failed, and what it cost."""

import importlib
import json
import logging
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from localgenes.errors import InputError
from localgenes.project.benchmark import OPTIONAL_METHODS

log = logging.getLogger(__name__)
OK = "ok"


def peak_gigabytes() -> float:
    """The most memory that this process has held."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def method_named(folder: str, name: str) -> ModuleType:
    """A method's module, with its `LABEL` and its function `rank`."""
    try:
        return importlib.import_module(f"localgenes.benchmark.{folder}.{name}")
    except ImportError as error:
        extra = name if name in OPTIONAL_METHODS else "benchmark"
        raise InputError(
            f"{error.name} is not installed. Run pip install 'localgenes[{extra}]', or use --sdm conda."
        ) from error


def attempt(work: Callable[[], Any]) -> dict[str, Any]:
    """The `result` of `work` or None, its `status`, its wall time and the process's peak memory."""
    started = time.perf_counter()
    try:
        result, status = work(), OK
    except Exception as error:
        log.exception("The method failed")
        result, status = None, " ".join(f"failed: {type(error).__name__}: {error}".split())[:300]
    return {
        "status": status,
        "seconds": time.perf_counter() - started,
        "peak_gb": peak_gigabytes(),
        "result": result,
    }


def write_outcome(outcome: dict[str, Any], path: str) -> None:
    """Write one cell's small file."""
    Path(path).write_text(json.dumps(outcome), encoding="utf-8")


def read_outcome(path: str) -> dict[str, Any]:
    """Read what `write_outcome` wrote."""
    return json.loads(Path(path).read_text(encoding="utf-8"))
