#!/usr/bin/env bash
# Run the demo in the conda environment, from a launcher that has only Snakemake, and compare
# it with results/ from `make demo`. Needs conda on the PATH.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
cd "${1:-$(mktemp -d)}"

"${PYTHON:-python3}" -m venv launcher
launcher/bin/pip --quiet install --constraint "$root/requirements.lock" snakemake
cp -r "$root/config" "$root/resources" .
rm -rf resources/demo
export CONDA_CHANNELS=conda-forge
snakemake=(launcher/bin/snakemake --snakefile "$root/Snakefile" --cores 2 --sdm conda)
"${snakemake[@]}" --quiet rules -- prepare
# From here on there is no network.
unshare --map-root-user --net "${snakemake[@]}" --quiet rules
"$root/.venv/bin/python" "$root/tests/deployment/compare.py" "$root/results" results 1e-4
