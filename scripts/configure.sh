# shellcheck shell=bash
# Picks the build folder and configures it, installing the packages that CMake reports as missing.

: "${root:?}"

# Sets `build`. libtorch has no stable ABI, so each installation of it gets a folder of its own.
choose_build_folder() {
  local identity
  identity=$({
    echo "$root ${torch_dir:?}"
    stat --dereference --format '%s %Y' "$torch_dir/lib/libtorch_cpu.so"
  } | md5sum)
  build=$(realpath --canonicalize-missing "${WAVECHECK_BUILD_DIR:-$root/build}")
  build+=/torch-${torch_version:?}-${identity:0:8}
}

has_amd_gpu() { [[ -e /dev/kfd ]]; }
has_nvidia_gpu() { [[ -e /dev/nvidiactl || -e /usr/lib/wsl/lib/libcuda.so.1 ]]; }

# From the command line, sets the parts of the build that it cannot do without (`needed`), those
# that it could use (`useful`), and `uses_default_devices`.
decide_needs() {
  needed=(libraries)
  useful=()
  uses_default_devices=false
  case ${1-} in run | replay | faults | bench | doctor | test) ;; *) return 0 ;; esac
  [[ " $* " != *" --help "* && " $* " != *" -h "* ]] || return 0

  if has_amd_gpu; then useful+=(amd); fi
  if [[ $1 != test && " $* " == *" --device"* ]]; then
    if [[ " $* " == *[\ =,]emu:* ]]; then needed+=(emulator); fi
    return 0
  fi

  # shellcheck disable=SC2034 # The main script reads it.
  uses_default_devices=true
  if [[ $1 == doctor ]]; then
    useful+=(emulator)
  elif ! has_amd_gpu && ! { has_nvidia_gpu && has_nvcc; }; then
    needed+=(emulator)
  elif [[ $1 == test || $1 == replay ]] || gpus_are_hidden; then
    # A token may name an emulated device.
    useful+=(emulator)
  fi
}

has_nvcc() { have nvcc || [[ -x ${CUDAToolkit_ROOT:-/usr/local/cuda}/bin/nvcc ]]; }

gpus_are_hidden() {
  local list
  for list in "${CUDA_VISIBLE_DEVICES-0}" "${HIP_VISIBLE_DEVICES-0}" "${ROCR_VISIBLE_DEVICES-0}"; do
    if [[ -z $list || $list == -* ]]; then return 0; fi
  done
  return 1
}

# What CMake looks at and the build tool does not watch. A change calls for configuring again.
describe_machine() {
  echo "$WAVECHECK_PYTHON|${ROCM_PATH-}|${CMAKE_PREFIX_PATH-}|${WAVECHECK_CMAKE_ARGS-}"
  command -v nvcc hipcc ccache llvm-config {llvm-config,clang}-{19..22} || true
  readlink -e /dev/kfd /dev/nvidiactl /opt/rocm /usr/local/cuda /usr/include/hip || true
}

# lacking PART...: prints the packages that CMake last found these parts to lack.
lacking() {
  local part
  for part in "$@"; do
    if [[ -e $build/missing/$part ]]; then cat "$build/missing/$part"; fi
  done
}

# Prints the useful parts that no earlier invocation has failed to install.
worth_trying() {
  local part
  for part in "${useful[@]}"; do [[ -e $build/given-up-$part ]] || echo "$part"; done
}

run_cmake() {
  local options
  read -ra options <<<"${WAVECHECK_CMAKE_ARGS-}"
  cmake -S "$root" -B "$build" -G Ninja "-DWAVECHECK_PYTHON=$WAVECHECK_PYTHON" \
    "-DROCM_PATH=${ROCM_PATH-}" "${options[@]}" >"$build/configure.log" 2>&1
}

install_what_is_lacking() {
  local packages part
  mapfile -t packages < <(lacking "${needed[@]}" | sort -u)
  if ((${#packages[@]} > 0)); then
    # Not needed, but it spares a build for another PyTorch most of its work.
    have ccache || packages+=(ccache)
    install_packages "${packages[@]}" || die "the command cannot run without those packages"
  fi
  for part in $(worth_trying); do
    mapfile -t packages < <(lacking "$part")
    if ((${#packages[@]} > 0)); then
      install_packages "${packages[@]}" || say "going on without the part '$part'"
      touch "$build/given-up-$part"
    fi
  done
}

lacks_something() {
  local parts
  mapfile -t parts < <(worth_trying)
  [[ -n $(lacking "${needed[@]}" "${parts[@]}") ]]
}

configure_if_stale() {
  local stamp=$build/configured-for configured=true
  if [[ -e $stamp && $(<"$stamp") == "$(describe_machine)" ]] && ! lacks_something; then return 0; fi

  say "configuring $build"
  rm -f "$stamp"
  run_cmake || configured=false
  if lacks_something; then
    install_what_is_lacking
    configured=true
    run_cmake || configured=false
  fi
  if ! $configured; then
    sed -n '/^CMake Error/,$p' "$build/configure.log" >&2
    die "configuring failed; the whole log is $build/configure.log"
  fi
  sed -nE 's/^(--)? +((PyTorch|Emulator|AMD build|CUDA build|ROCM_PATH is ignored):)/wavecheck:   \2/p' \
    "$build/configure.log" >&2
  describe_machine >"$stamp"
  ln -sfn "${build##*/}" "${build%/*}/current"
}

configure_build() { with_lock "$build" configure_if_stale; }
