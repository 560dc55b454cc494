import importlib
import pkgutil

from job import Job, run

import localgenes


def main(job: Job) -> str:
    for module in pkgutil.walk_packages(localgenes.__path__, "localgenes."):
        # The benchmarks have environments of their own.
        if not module.name.startswith("localgenes.benchmark"):
            importlib.import_module(module.name)
    return "\nThe software and the gene sets are in place. No other job needs the network.\n"


if __name__ == "__main__":
    run(main)
