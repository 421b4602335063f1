#!/usr/bin/env bash
# installed_test.sh PYTHON: installs the last commit as a wheel and by its git URL, each beside that
# interpreter's PyTorch, and runs the main job from a folder outside the checkout. It really builds.
set -euo pipefail

root=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../../..")
python=$1
commit=$(git -C "$root" rev-parse HEAD)
scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH "${!WAVECHECK_@}"
export CCACHE_DIR=${CCACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/ccache} XDG_CACHE_HOME=$scratch/cache

cat >wrong.py <<'END'
import torch

def roll(x, shifts, dims):
    return torch.roll(x.contiguous() if x.dim() < 2 else x.flip(0), shifts, dims)
END

# exits STATUS COMMAND...
exits() {
  local status=0
  "${@:2}" >output 2>&1 || status=$?
  ((status == $1)) || { cat output && echo "${*:2}: exit status $status, not $1" && exit 1; }
}

# check NAME SOURCE
check() {
  "$python" -m venv --system-site-packages "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check "$2"
  exits 0 "$1/bin/wavecheck" run --cases 5 --out "$1-right"
  exits 0 grep -F "$commit" "$1-right/report.json"
  exits 1 "$1/bin/wavecheck" run --target wrong.py --device cpu --seed 1 --out "$1-wrong"
  exits 1 bash -c "$(grep -m 1 -o "$scratch/$1/bin/wavecheck replay .*" output)"
  echo "$1: passed"
}

git clone --quiet "$root" clone
"$python" -m pip wheel --quiet --disable-pip-version-check --no-deps ./clone
rm -rf clone
check wheel ./wavecheck-*.whl
check url "git+file://$root@$commit"
