# shellcheck shell=bash
# Picks the PyTorch to build against. Sets `python`, `torch_dir` and `torch_version`.

: "${root:?}"
own_pytorch=$root/.deps/pytorch
readonly oldest_pytorch=2.6
wanted_pytorch=">=$oldest_pytorch" # What is installed there.

# Succeeds if the interpreter has PyTorch. Importing it would take seconds, so this only locates it.
locate_pytorch() {
  local answer
  answer=$("$1" -c '
import importlib.util, sys
sys.path = [folder for folder in sys.path if folder]
print(sys.executable)
print(importlib.util.find_spec("torch").submodule_search_locations[0])' 2>/dev/null) || return 1
  python=${answer%%$'\n'*}
  torch_dir=${answer#*$'\n'}
  [[ -e $torch_dir/lib/libtorch_cpu.so && -e $torch_dir/version.py ]] || return 1
  torch_version=$(sed -n "s/^__version__ *= *['\"]\([^'\"]*\).*/\1/p" "$torch_dir/version.py")
}

pytorch_is_recent() { printf '%s\n' "$oldest_pytorch" "$torch_version" | sort --check=quiet -V; }

# PyPI's wheels have the old C++ ABI up to 2.6, which CMake would refuse.
pytorch_can_link() { [[ $torch_version != 2.6.* ]] || grep -qs __cxx11 "$torch_dir/lib/libc10.so"; }

# Of any build, such as 2.10.0+cpu.
pytorch_is() { [[ ${torch_version%%+*} == "$1" ]]; }

install_pytorch_with_conda() {
  local client
  for client in micromamba mamba conda; do
    have "$client" || continue
    say "installing PyTorch for the CPU from conda-forge into $own_pytorch"
    rm -rf "$own_pytorch"
    "$client" create --yes --quiet --prefix "$own_pytorch" --override-channels \
      --channel conda-forge "pytorch-cpu$wanted_pytorch" numpy pyyaml pip >&2 </dev/null && return 0
    say "$client failed"
    break
  done
  return 1
}

install_pytorch_with_pip() {
  python3 -c 'import ensurepip' 2>/dev/null || install_packages python3 python3-venv || return 1
  say "installing PyTorch with pip into $own_pytorch (several GB)"
  rm -rf "$own_pytorch"
  python3 -m venv "$own_pytorch" >&2 &&
    "$own_pytorch/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile \
      "torch$wanted_pytorch" numpy pyyaml >&2 </dev/null
}

# The marker tells a finished installation from an interrupted one.
locate_own_pytorch() { [[ -e $own_pytorch/.complete ]] && locate_pytorch "$own_pytorch/bin/python"; }

install_own_pytorch() {
  locate_own_pytorch && return 0
  say "missing: torch$wanted_pytorch"
  { install_pytorch_with_conda || install_pytorch_with_pip; } && touch "$own_pytorch/.complete"
  locate_own_pytorch ||
    die "could not install torch$wanted_pytorch; set WAVECHECK_PYTHON to an interpreter that has it"
}

find_pytorch() {
  if [[ -n ${WAVECHECK_PYTHON-} ]]; then
    have "$WAVECHECK_PYTHON" || die "WAVECHECK_PYTHON is not a program: $WAVECHECK_PYTHON"
    locate_pytorch "$WAVECHECK_PYTHON" || die "WAVECHECK_PYTHON has no PyTorch: $WAVECHECK_PYTHON"
    pytorch_is_recent ||
      die "WAVECHECK_PYTHON has PyTorch $torch_version; $oldest_pytorch or later is needed"
  elif ! { locate_pytorch "$(command -v python3 || echo python)" && pytorch_is_recent &&
    pytorch_can_link; }; then
    locate_own_pytorch || return 1
  fi
  export WAVECHECK_PYTHON=$python
}

# find_or_install_exact_pytorch VERSION: for CI, which must not depend on what the machine has. So
# it passes over python3, and over a WAVECHECK_PYTHON that has another version.
find_or_install_exact_pytorch() {
  local version=$1
  if ! { locate_pytorch "${WAVECHECK_PYTHON-}" && pytorch_is "$version"; }; then
    [[ -z ${WAVECHECK_PYTHON-} ]] || say "passing over WAVECHECK_PYTHON, which lacks PyTorch $version"
    if ! { locate_own_pytorch && pytorch_is "$version"; }; then
      local own_pytorch=$own_pytorch-$version wanted_pytorch="==$version"
      locate_own_pytorch || with_lock "$root/.deps" install_own_pytorch
      pytorch_is "$version" || die "$own_pytorch has PyTorch $torch_version, not $version; delete it"
    fi
  fi
  export WAVECHECK_PYTHON=$python
}

# Beside the build, so that the user's Python stays as it is.
install_test_tools() {
  local tools=${build:?}/python-tools
  PYTHONPATH=$tools "$python" -c 'import cmarkgfm, hatchling, html5lib, jsonschema, pytest, yaml' \
    2>/dev/null && return 0
  say "installing pytest and what the tests import into $tools"
  "$python" -m pip install --quiet --disable-pip-version-check --upgrade --target "$tools" \
    pytest hatchling jsonschema cmarkgfm html5lib pyyaml >/dev/null 2>&1 </dev/null ||
    say "that failed, and so will the Python tests"
}
