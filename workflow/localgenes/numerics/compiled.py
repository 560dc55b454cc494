"""Numba's kernels, cached for as long as the code that they are built from stays the same."""

import atexit
import functools
import inspect
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba

from localgenes.digest import code_digest


@functools.cache
def _cache_folder() -> Path:
    """The first of Numba's own places that can be written to, or else one that lasts for this process."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    usual = numba.config.CACHE_DIR, Path(__file__).parents[1] / "__pycache__", Path(home, "numba")
    for folder in map(Path, filter(None, usual)):
        with suppress(OSError):
            if folder.is_absolute() or folder == Path(numba.config.CACHE_DIR):
                folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
                return folder
    folder = Path(tempfile.mkdtemp(prefix="localgenes-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    # Scanpy's kernels need a place too.
    os.environ["NUMBA_CACHE_DIR"] = numba.config.CACHE_DIR = str(folder)
    return folder


def kernel(function: Callable | None = None, **options: Any) -> Any:
    """`numba.njit`, cached and without the GIL.

    Numba checks only a kernel's own file, and would keep code that it inlined from another. So the
    cache's folder is named after all that the file imports.
    """
    if function is None:
        return functools.partial(kernel, **options)
    folder = _cache_folder() / f"kernels-{code_digest(Path(inspect.getfile(function)))}"
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        return numba.njit(nogil=True, cache=True, **options)(function)
    finally:
        numba.config.CACHE_DIR = usual
