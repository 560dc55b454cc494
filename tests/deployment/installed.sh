#!/usr/bin/env bash
# Install into a clean environment outside the checkout, and analyse one file there.
#   installed.sh wheel|git [FOLDER [FILE]]
# If LIBRARIES names a site-packages folder, the dependencies are borrowed from there.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
folder=${2:-$(mktemp -d)}
cd "$folder"

"${PYTHON:-python3}" -m venv clean
pip=(clean/bin/pip --quiet)
if [ "$1" = wheel ]; then
  "${pip[@]}" wheel --no-deps --wheel-dir dist "$root"
  package=$(echo dist/*.whl)
else
  package="git+file://$root"
fi
if [ -n "${LIBRARIES:-}" ]; then
  "${pip[@]}" install --no-deps "$package"
  echo "$LIBRARIES" >"$(echo clean/lib/*/site-packages)/borrowed.pth"
else
  "${pip[@]}" install --constraint "$root/requirements.lock" "$package"
fi

file=${3:-blood.h5ad}
[ -e "$file" ] || clean/bin/python -c '
from localgenes.benchmark.demo import blood_cells
from localgenes.io.rule_files import write_h5ad
write_h5ad(blood_cells(), "blood.h5ad")'
clean/bin/localgenes --version
clean/bin/localgenes run "$file" --cores 2
grep -q "Their best markers include" results/report.html
echo "Installed from $package: the report is in $folder/results"
