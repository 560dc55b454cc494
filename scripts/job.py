"""What every rule's script shares: the package on the path, and the log."""

import gc
import logging
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

# Conda environments hold the dependencies; the package itself comes with the workflow.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "workflow"))
# Snakemake limits the threads of BLAS but not of Numba, which other packages' kernels use.
os.environ.setdefault("NUMBA_NUM_THREADS", os.environ.get("OMP_NUM_THREADS", "1"))
if not os.access(sys.path[0], os.W_OK):  # as in a container; the jobs then share what they compile
    os.environ.setdefault("NUMBA_CACHE_DIR", os.path.abspath(".snakemake/localgenes/kernels"))

from localgenes.console import FAILURE, SHOW, tell
from localgenes.errors import InputError

# A script's imports are most of a small job, and collecting garbage among them finds none.
gc.disable()

Job = Any  # Snakemake's `snakemake` object


def figure_files(job: Job, name: str) -> list[str]:
    """The picture and the PDF of one of a rule's figures."""
    return [job.output[name], job.output[f"{name}_pdf"]]


def run(main: Callable[[Job], str | None]) -> None:
    """Call `main` on this job, with all output in its log.

    What `main` returns, or the cause of its failure, goes to the screen.
    """
    gc.freeze()
    gc.enable()
    job = sys.modules["__main__"].snakemake
    subject = ", ".join(f"{name} '{value}'" for name, value in job.wildcards.items())
    with open(job.log[0], "w", encoding="utf-8") as log, open(os.dup(2), "w") as screen:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
        logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%H:%M:%S")
        logging.getLogger("localgenes").setLevel(logging.INFO)
        logging.captureWarnings(True)
        logging.getLogger("localgenes").info(f"{job.rule}: {subject}; {job.threads} thread(s)")
        try:
            if message := main(job):
                tell(SHOW, message, screen)
        except Exception as error:
            traceback.print_exc()
            cause = str(error) if isinstance(error, InputError) else repr(error)
            tell(
                FAILURE,
                f"\nlocalgenes: {subject or job.rule}: {cause}\nThe log is {job.log[0]}",
                screen,
            )
            sys.exit(1)
