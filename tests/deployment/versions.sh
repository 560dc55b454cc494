#!/usr/bin/env bash
# Run the tests with the oldest or the newest libraries that pyproject.toml allows.
#   [PYTHON=python3.14] versions.sh lowest|highest
set -euo pipefail
cd "$(dirname "$0")/../.."
environment=$(mktemp -d)
resolution=$([ "$1" = lowest ] && echo lowest-direct || echo highest)

uv venv --quiet --python "${PYTHON:-python3}" "$environment"
uv pip install --quiet --python "$environment" --resolution "$resolution" --editable '.[benchmark]'
uv pip install --quiet --python "$environment" hypothesis playwright pytest pytest-xdist
"$environment/bin/pytest" --numprocesses 2 --dist loadfile -k "not wheel"
