# shellcheck shell=bash
# Messages, locks and system packages. Standard output belongs to the program, so none goes there.

say() { printf 'wavecheck: %s\n' "$*" >&2; }

# A failed set-up means that nothing ran, which is exit status 3.
die() {
  say "$@"
  exit 3
}

have() { command -v "$1" >/dev/null; }

# with_lock FOLDER COMMAND...: runs the command once no other invocation is working in the folder.
with_lock() {
  local folder=$1 lock
  shift
  { mkdir -p "$folder" && exec {lock}>"$folder/.lock"; } 2>/dev/null ||
    die "cannot write to $folder"
  if ! flock --wait 2 "$lock"; then
    say "waiting for another wavecheck to finish with $folder"
    flock "$lock"
  fi
  "$@"
  exec {lock}>&-
}

run_apt() {
  local as_root=()
  if ((EUID != 0)); then
    as_root=(sudo)
    # With no terminal, nobody could type a password.
    [[ -t 0 ]] || as_root+=(--non-interactive)
  fi
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -o DPkg::Lock::Timeout=300 -o Acquire::http::Timeout=30 "$@" 2>&1 </dev/null
}

# One unreachable source fails the update, though the packages may well be in another.
update_apt() { run_apt update >/dev/null || true; }

apt_offers() { update_apt && apt-cache show "$1" >/dev/null 2>&1; }

# install_packages PACKAGE...: installs with apt, or says how to and returns 1.
install_packages() {
  local output
  say "missing: $*"
  if have apt-get && { ((EUID == 0)) || have sudo; }; then
    say "installing with apt"
    update_apt
    output=$(run_apt install --yes --no-install-recommends "$@") && return 0
    tail -n 5 <<<"$output" >&2
  fi
  say "could not install; on Debian or Ubuntu, run: sudo apt-get install $*"
  return 1
}

# missing_packages COMMAND:PACKAGE...: prints the package of each command that is not on PATH.
missing_packages() {
  local pair
  for pair in "$@"; do have "${pair%:*}" || echo "${pair#*:}"; done
}

install_build_tools() {
  local compiler=${CXX:-c++} packages
  mapfile -t packages < <(missing_packages "${compiler%% *}:g++" cmake:cmake ninja:ninja-build \
    patch:patch flock:util-linux)
  ((${#packages[@]} == 0)) || install_packages "${packages[@]}" ||
    die "the build tools are missing"
}
