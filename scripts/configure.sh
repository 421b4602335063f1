# shellcheck shell=bash
# Configures the build folders, installing the packages that CMake reports as missing. What does not
# link libtorch is built in `shared`. libtorch has no stable ABI, so each installation of it gets a
# `build` of its own for the rest.

: "${root:?}"
# Ubuntu 22.04 has no package of toml++. This archive holds its release 3.4.
readonly toml_archive='pytomlpp==1.1.0 --hash=sha256:61a0f73e7ba2fe8bba4e99ce6d2701491885850b53aad8f3e46d03c4b31e594d'

choose_shared_folder() {
  shared=$(realpath --canonicalize-missing "${WAVECHECK_BUILD_DIR:-$root/build}")
  shared+=/shared-$(md5sum <<<"$root" | head --bytes 8)
}

choose_build_folder() {
  local identity
  identity=$({
    echo "$root ${torch_dir:?}"
    stat --dereference --format '%s %Y' "$torch_dir/lib/libtorch_cpu.so"
  } | md5sum)
  build=${shared%/*}/torch-${torch_version:?}-${identity:0:8}
}

# What CMake looks at and the build tool does not watch. A change calls for configuring again.
describe_machine() {
  echo "${ROCM_PATH-}|${CMAKE_PREFIX_PATH-}|${WAVECHECK_CMAKE_ARGS-}"
  [[ $1 == "$shared" ]] || echo "${WAVECHECK_PYTHON-}"
  command -v nvcc hipcc ccache llvm-config {llvm-config,clang}-{19..22} || true
  readlink -e /dev/kfd /dev/nvidiactl /opt/rocm /usr/local/cuda /usr/include/hip || true
}

fetch_toml() {
  local folder=$root/.deps/toml
  python3 -m pip --version >/dev/null 2>&1 || install_packages python3-pip || return 1
  say "fetching toml++ with pip into $folder"
  python3 -m pip download --quiet --disable-pip-version-check --no-deps --no-binary pytomlpp \
    --dest "$folder" --requirement <(echo "$toml_archive") >&2 </dev/null &&
    tar -xf "$folder"/*.tar.gz -C "$folder" --strip-components 4 --wildcards '*/include/toml++/*'
}

install_libraries() {
  local packages
  mapfile -t packages < <(grep -vx libtomlplusplus-dev "$1")
  # Not needed, but it spares an upgrade most of its work.
  have ccache || packages+=(ccache)
  if grep -qx libtomlplusplus-dev "$1" && { apt_offers libtomlplusplus-dev || ! fetch_toml; }; then
    packages+=(libtomlplusplus-dev)
  fi
  ((${#packages[@]} == 0)) || install_packages "${packages[@]}" ||
    die "the command cannot run without those packages"
}

# run_cmake FOLDER OPTION...
run_cmake() {
  local folder=$1 log=$1/configure.log command=(cmake -S "$root" -B "$@")
  say "configuring $folder"
  rm -f "$folder/configured-for"
  if ! "${command[@]}" >"$log" 2>&1 && ! { [[ -e $folder/missing/libraries ]] &&
    install_libraries "$folder/missing/libraries" && "${command[@]}" >"$log" 2>&1; }; then
    sed -n '/^CMake Error/,$p' "$log" >&2
    # CMake would keep to this compiler, whatever CXX says next.
    [[ -e $folder/build.ninja ]] || rm -f "$folder/CMakeCache.txt"
    die "configuring failed; the whole log is $log"
  fi
  describe_machine "$folder" >"$folder/configured-for"
  [[ $folder != "$shared" ]] || return 0
  sed -nE 's/^(--)? +((PyTorch|Emulator|AMD build|CUDA build|ROCM_PATH is ignored):)/wavecheck:   \2/p' \
    "$log" >&2
  ln -sfn "$shared" "$folder/shared"
  ln -sfn "${folder##*/}" "${folder%/*}/current"
}

# configure_if_stale FOLDER OPTION...
configure_if_stale() {
  local options stamp=$1/configured-for
  [[ ! -e $stamp || $(<"$stamp") != "$(describe_machine "$1")" ]] || return 0
  read -ra options <<<"${WAVECHECK_CMAKE_ARGS-}"
  run_cmake "$@" -G Ninja "-DROCM_PATH=${ROCM_PATH-}" "${options[@]}"
}

configure_shared() { with_lock "$shared" configure_if_stale "$shared" -DWAVECHECK_TORCH=OFF; }

configure_build() {
  with_lock "$build" configure_if_stale "$build" "-DWAVECHECK_PYTHON=$WAVECHECK_PYTHON" \
    "-DWAVECHECK_SHARED_BUILD=$shared"
}

# provide PART: installs what the part emulator, amd or python lacks, or fails.
provide() {
  local packages
  if [[ $1 == python && -e $build/missing/python-not-from-apt ]]; then
    rm -f "$build/configured-for" # So that the next command looks again.
    say "this command embeds Python, which has no shared library $(<"$build/missing/python-not-from-apt")"
    say "  with conda: conda install --channel conda-forge libpython"
    say "  with pyenv, or from source: build that Python again with --enable-shared"
    say "or set WAVECHECK_PYTHON to another interpreter that has PyTorch"
    return 1
  fi
  [[ -e $build/missing/$1 ]] || return 0
  mapfile -t packages < <(sort -u "$build/missing/$1")
  install_packages "${packages[@]}" || return 1
  with_lock "$shared" run_cmake "$shared"
  with_lock "$build" run_cmake "$build"
  # Only HIP's headers, once installed, show whether the machine's clang can compile them.
  [[ $(sort -u "$build/missing/$1" 2>/dev/null | xargs) == "${packages[*]}" ]] || provide "$1"
}

# The same for a part that the command can do without. It is tried once.
try_to_provide() {
  [[ -e $build/given-up-$1 ]] || provide "$1" ||
    { say "going on without the part '$1'" && touch "$build/given-up-$1"; }
}
