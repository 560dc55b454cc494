"""The CPU time of a default contrast, in this version and in another checkout, on one thread.

python -m localgenes.benchmark.versions study.h5ad ../older-checkout

The file's cells need a `condition`, of which there are two, and a `donor`.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

# It keeps to names that every version has. The small call loads the compiled code.
_TIMER = """
import sys, time
import localgenes as lg

parts = [lg.split(raw, "donor") for raw in lg.split(lg.read(sys.argv[1]), "condition").values()]
first, second = (lg.preprocess(lg.pool(own, {name: name for name in own})) for own in parts)
lg.dicolo(first[:200].copy(), second[:200].copy(), variable_genes=60, threads=1)
started = time.process_time()
lg.dicolo(first, second, threads=1)
print(time.process_time() - started)
"""


def cpu_seconds(package_folder: Path, counts: Path) -> float:
    """One contrast by the package in `package_folder`, in a process of its own."""
    environment = os.environ | {"PYTHONPATH": str(package_folder)}
    command = [sys.executable, "-c", _TIMER, str(counts)]
    return float(subprocess.check_output(command, env=environment, text=True))


def main(arguments: list[str] | None = None) -> None:
    """Print both times and their ratio."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("counts", type=Path)
    parser.add_argument("checkout", type=Path)
    options = parser.parse_args(arguments)
    if not (options.checkout / "workflow/localgenes").is_dir():
        parser.error(f"{options.checkout} is not a checkout of localgenes.")
    ours, theirs = (
        cpu_seconds(folder, options.counts)
        for folder in (Path(__file__).parents[2], options.checkout / "workflow")
    )
    print(f"cpu_seconds\tother_cpu_seconds\tratio\n{ours:.1f}\t{theirs:.1f}\t{ours / theirs:.2f}")


if __name__ == "__main__":
    main()
