#!/usr/bin/env bash
# Tests the wavecheck script's decisions, with stand-ins for CMake, apt and PyTorch.
# shellcheck disable=SC2016 # The stand-ins expand what they are given.
set -euo pipefail

script=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../../../wavecheck
scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT
export machine="$scratch/a machine"
torch=$machine/torch

# stand_in NAME: makes a program of the shell code on standard input.
stand_in() {
  { echo '#!/usr/bin/env bash' && cat; } >"$machine/bin/$1"
  chmod +x "$machine/bin/$1"
}

fresh_machine() {
  rm -rf "$machine"
  mkdir -p "$machine/bin" "$torch/lib"
  touch "$machine/installed" "$machine/configured" "$torch/lib/libtorch_cpu.so"
  echo "__version__ = '2.9.0+cpu'" >"$torch/version.py"
  stand_in python <<<"printf '%s\n' \"\$0\" \"\$machine/torch\""
  stand_in ninja <<<"printf '%s: phony\n' first wavecheck wavecheck-worker all"
  stand_in ccache </dev/null
  stand_in sudo <<<'shift; exec "$@"'
  stand_in apt-get <<'END'
[[ ! -e $machine/offline ]] || exit 100
if [[ " $* " == *" install "* ]]; then echo "$*" >>"$machine/installed"; fi
END
  stand_in apt-cache <<<'[[ ! -e $machine/jammy ]]'
  # The program that it builds asks for what the file `needs` has.
  cat >"$machine/program" <<'END'
#!/usr/bin/env bash
[[ ! -e $machine/needs ]] || xargs --arg-file "$machine/needs" "$WAVECHECK_BUILD_HOOK" || :
echo "$PWD: $# $*"
exit 1
END
  stand_in cmake <<'END'
if [[ $1 == --build ]]; then
  [[ ! -e $machine/broken ]] || { printf 'FAILED: a.o\na.cpp:1: error: oops\n' && exit 1; }
  folder=${2##*/}
  echo "${folder%%-*}: ${*:4}" >>"$machine/built"
  [[ -e $2/bin/wavecheck ]] || install -D "$machine/program" "$2/bin/wavecheck"
  exit
fi
echo "${4##*/}" >>"$machine/configured"
rm -rf "$4/missing" && mkdir "$4/missing"
[[ $4 == */shared-* ]] || ln -sfn elsewhere "$4/modules"
grep -q clang-19 "$machine/installed" || echo clang-19 >"$4/missing/emulator"
grep -q libamdhip64-dev "$machine/installed" || echo libamdhip64-dev >"$4/missing/emulator"
if [[ -e $machine/static-python ]]; then echo libpython3.so >"$4/missing/python-not-from-apt"; fi
grep -q libpython3 "$machine/installed" || echo libpython3 >"$4/missing/python"
grep -q libfmt-dev "$machine/installed" && exit
printf '%s\n' libfmt-dev libtomlplusplus-dev >"$4/missing/libraries" && exit 1
END
}

# expect STATUS ARGUMENT...: runs the script, leaving its output in $machine/out and $machine/err.
expect() {
  local wanted=$1 status=0
  shift
  (cd "$machine" && PATH=$machine/bin:$PATH WAVECHECK_PYTHON=python WAVECHECK_BUILD_DIR=build \
    "$script" "$@" >out 2>err </dev/null) || status=$?
  ((status == wanted)) || fail "exit status $status, not $wanted"
}

fail() {
  echo "$name: $1"
  cat "$machine/err"
  exit 1
}

holds() { grep -qF -- "$2" "$machine/$1" || fail "$1 lacks '$2'"; }
lacks() { if grep -qF -- "$2" "$machine/$1"; then fail "$1 holds '$2'"; fi; }
configured_times() {
  [[ $(grep -c "^$1" "$machine/configured") == "$2" ]] || fail "$1 was not configured $2 times"
}

test_passes_on_arguments_folder_and_status() {
  expect 1 list 'two words'
  [[ $(<"$machine/out") == "$machine: 2 list two words" ]] || fail "output: $(<"$machine/out")"
}

test_installs_only_what_the_program_asks_for() {
  expect 1 list
  holds installed 'libfmt-dev libtomlplusplus-dev'
  lacks installed clang-19
  echo with:emulator >"$machine/needs"
  expect 1 run
  holds installed libamdhip64-dev
  holds installed clang-19
  lacks installed libpython3
  echo with:python >"$machine/needs"
  expect 1 run
  holds installed libpython3
}

test_builds_each_part_in_the_folder_that_has_it() {
  expect 1 list
  [[ $(<"$machine/built") == $'shared: wavecheck\ntorch: wavecheck' ]] || fail "$(<"$machine/built")"
  echo device-emu wavecheck-worker >"$machine/needs"
  expect 1 run
  holds built 'shared: device-emu wavecheck-worker'
  holds built 'torch: wavecheck-worker'
}

test_says_how_to_get_a_libpython_that_apt_lacks() {
  touch "$machine/static-python"
  echo with:python >"$machine/needs"
  expect 1 run
  holds err --enable-shared
  rm "$machine/static-python"
  expect 1 run
  lacks err --enable-shared
}

test_takes_toml_from_pip_where_apt_has_none() {
  touch "$machine/jammy"
  stand_in python3 <<<'echo "$*" >>"$machine/fetched"'
  stand_in tar </dev/null
  expect 1 list
  holds fetched 'pip download'
  holds installed libfmt-dev
  lacks installed libtomlplusplus-dev
}

test_gives_version_and_help_with_no_build() {
  expect 0 --version
  grep -qxE 'wavecheck [0-9]+(\.[0-9]+){2}' "$machine/out" || fail "output: $(<"$machine/out")"
  expect 0 --help
  holds out --cmake-dir
  configured_times '' 0
}

test_names_itself_in_a_way_that_works_from_the_current_folder() {
  unset WAVECHECK_COMMAND
  printf '%s\n' '#!/usr/bin/env bash' 'echo "as ${WAVECHECK_COMMAND-./wavecheck}."' >"$machine/program"
  expect 0 list
  holds out "as $(printf %q "$script")."
  ln -s "$script" "$machine/bin/wavecheck"
  expect 0 list
  holds out "as wavecheck."
  ln -s "$script" "$machine/wavecheck"
  expect 0 list
  holds out "as ./wavecheck."
}

test_is_silent_when_warm() {
  expect 1 list
  expect 1 list
  [[ ! -s $machine/err ]] || fail "it spoke"
  configured_times shared 2
  configured_times torch 1
}

test_says_what_to_install_when_it_cannot() {
  touch "$machine/offline"
  expect 3 list
  holds err 'sudo apt-get install libfmt-dev'
}

test_builds_anew_for_a_replaced_pytorch() {
  expect 1 list
  echo upgraded >"$torch/lib/libtorch_cpu.so"
  expect 1 list
  local builds=("$machine"/build/torch-2.9.0+cpu-*)
  ((${#builds[@]} == 2)) || fail "${#builds[@]} build folders"
  configured_times shared 2
}

test_refuses_an_old_pytorch() {
  echo "__version__ = '2.5.1'" >"$torch/version.py"
  expect 3 list
  holds err 'PyTorch 2.5.1; 2.6 or later'
}

# python_with FOLDER VERSION: makes FOLDER/bin/python, which has that PyTorch.
python_with() {
  mkdir -p "$1/bin" "$1/torch/lib"
  touch "$1/torch/lib/libtorch_cpu.so"
  echo "__version__ = '$2'" >"$1/torch/version.py"
  printf '#!/usr/bin/env bash\nprintf "%%s\\n" %q %q\n' "$1/bin/python" "$1/torch" >"$1/bin/python"
  chmod +x "$1/bin/python"
}
export -f python_with

# expect_pin PYTHON: asks for PyTorch 2.10.0 as CI does, on a machine that has 2.9.0.
expect_pin() {
  PATH=$machine/bin:$PATH root=$machine WAVECHECK_PYTHON=python bash -euc '
    source "$0/scripts/common.sh" && source "$0/scripts/pytorch.sh"
    find_or_install_exact_pytorch 2.10.0 && echo "$WAVECHECK_PYTHON"' "$(dirname "$script")" \
    >"$machine/out" 2>"$machine/err" || fail "it failed"
  [[ $(<"$machine/out") == "$1" ]] || fail "it chose $(<"$machine/out")"
}

test_installs_the_pin_beside_another_pytorch() {
  python_with "$machine/.deps/pytorch" 2.14.1
  touch "$machine/.deps/pytorch/.complete"
  stand_in micromamba <<'END'
echo "$*" >>"$machine/installed" && python_with "$5" 2.10.0
END
  expect_pin "$machine/.deps/pytorch-2.10.0/bin/python"
  holds installed pytorch-cpu==2.10.0
  holds .deps/pytorch/torch/version.py 2.14.1
}

test_installs_the_pin_with_pip_where_conda_cannot() {
  stand_in micromamba <<<'exit 1'
  stand_in python3 <<'END'
[[ $2 == venv ]] || exit 0
python_with "$3" 2.10.0+cu128
echo 'echo "$*" >>"$machine/installed"' >>"$3/bin/python"
END
  expect_pin "$machine/.deps/pytorch-2.10.0/bin/python"
  holds installed ' torch==2.10.0'
}

test_takes_the_pin_where_it_is_at_hand() {
  stand_in micromamba <<<'exit 1'
  stand_in python3 <<<'exit 1'
  python_with "$machine/.deps/pytorch" 2.10.0
  touch "$machine/.deps/pytorch/.complete"
  expect_pin "$machine/.deps/pytorch/bin/python"
  echo "__version__ = '2.10.0+cpu'" >"$torch/version.py"
  expect_pin "$machine/bin/python"
}

test_shows_why_a_build_failed() {
  touch "$machine/broken"
  expect 3 list
  holds err 'a.cpp:1: error: oops'
}

test_concurrent_runs_set_up_once() {
  expect 1 list &
  expect 1 list
  wait $!
  configured_times shared 2
  configured_times torch 1
}

for name in $(compgen -A function test_); do
  fresh_machine
  "$name"
  echo "$name: passed"
done
