# The emulator needs HIP headers, an LLVM library, and a clang whose IR that library can read.

set(emulated_targets gfx90a gfx942 gfx950 gfx1100 gfx1151 gfx1201)
set(oldest_llvm 19)

macro(_wavecheck_without_emulator reason)
  message(STATUS "Emulator: off, because ${reason}")
  set(WAVECHECK_EMULATOR OFF)
  return()
endmacro()

function(_wavecheck_ask_llvm out question)
  execute_process(COMMAND "${WAVECHECK_LLVM_CONFIG}" ${question}
                  OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(${out} "${answer}" PARENT_SCOPE)
endfunction()

if(NOT WAVECHECK_EMULATOR)
  _wavecheck_without_emulator("WAVECHECK_EMULATOR is OFF")
endif()
if(NOT WAVECHECK_HIP_ROOT)
  wavecheck_note_missing(emulator libamdhip64-dev)
endif()

# LLVM's own CMake package would also ask for a C compiler and several unrelated libraries.
find_program(WAVECHECK_LLVM_CONFIG DOC "llvm-config of the LLVM that the emulator links"
             NAMES llvm-config-19 llvm-config-20 llvm-config-21 llvm-config-22 llvm-config)
_wavecheck_ask_llvm(llvm_version --version)
_wavecheck_ask_llvm(llvm_bin --bindir)
_wavecheck_ask_llvm(llvm_include --includedir)
_wavecheck_ask_llvm(llvm_lib --libdir)
string(REGEX MATCH "^[0-9]+" llvm_major "${llvm_version}")
find_library(llvm_library NAMES LLVM-${llvm_major} LLVM PATHS "${llvm_lib}" NO_DEFAULT_PATH NO_CACHE)
if(NOT llvm_library OR llvm_major LESS oldest_llvm OR NOT EXISTS "${llvm_include}/llvm/IR/Module.h")
  unset(WAVECHECK_LLVM_CONFIG CACHE)
  wavecheck_note_missing(emulator llvm-${oldest_llvm}-dev clang-${oldest_llvm})
  _wavecheck_without_emulator("there is no LLVM library, ${oldest_llvm} or later")
endif()
if(NOT WAVECHECK_HIP_ROOT)
  _wavecheck_without_emulator("there are no HIP headers")
endif()

set(WAVECHECK_LLVM_AS "${llvm_bin}/llvm-as")
set(candidates "${llvm_bin}/clang++")
if(WAVECHECK_ROCM_CLANG)
  execute_process(COMMAND "${WAVECHECK_ROCM_CLANG}" -dumpversion OUTPUT_VARIABLE rocm_clang_version)
  string(REGEX MATCH "^[0-9]+" rocm_clang_major "${rocm_clang_version}")
  if(rocm_clang_major LESS_EQUAL llvm_major)
    list(PREPEND candidates "${WAVECHECK_ROCM_CLANG}")
  endif()
endif()

set(flags -x hip -nogpulib "--rocm-path=${WAVECHECK_HIP_ROOT}"
    --hip-version=${WAVECHECK_HIP_VERSION} ${WAVECHECK_HIP_HEADER_FLAGS})
foreach(clang IN LISTS candidates)
  _wavecheck_accepts_kernel(accepted
    "${clang}" ${flags} --offload-arch=gfx942 --cuda-device-only -fsyntax-only)
  if(accepted)
    set(WAVECHECK_EMULATOR_CLANG "${clang}")
    break()
  endif()
endforeach()
if(NOT accepted)
  if(NOT EXISTS "${llvm_bin}/clang++")
    wavecheck_note_missing(emulator clang-${llvm_major})
  elseif(llvm_major GREATER oldest_llvm)  # A new clang may refuse a distribution's old headers.
    unset(WAVECHECK_LLVM_CONFIG CACHE)
    wavecheck_note_missing(emulator llvm-${oldest_llvm}-dev clang-${oldest_llvm})
  endif()
  _wavecheck_without_emulator("no clang up to ${llvm_major} compiles HIP ${WAVECHECK_HIP_VERSION}")
endif()

foreach(target IN LISTS emulated_targets)
  # gfx950 needs clang 20. It extends gfx942, and the emulator takes its limits from the profile.
  set(arch ${target})
  if(target STREQUAL "gfx950")
    _wavecheck_accepts_kernel(known
      "${WAVECHECK_EMULATOR_CLANG}" ${flags} --offload-arch=gfx950 "-###" -c)
    if(NOT known)
      set(arch gfx942)
    endif()
  endif()
  set(WAVECHECK_COMPILE_emu-${target} "${WAVECHECK_EMULATOR_CLANG}" ${flags} --offload-arch=${arch})
  list(APPEND WAVECHECK_EMU_FLAVORS emu-${target})
endforeach()
set(WAVECHECK_DEFAULT_EMU_FLAVORS emu-gfx942 emu-gfx1100)

add_library(wavecheck::llvm INTERFACE IMPORTED GLOBAL)
target_include_directories(wavecheck::llvm SYSTEM INTERFACE "${llvm_include}")
target_link_libraries(wavecheck::llvm INTERFACE "${llvm_library}")
message(STATUS "Emulator: LLVM ${llvm_version}, ${WAVECHECK_EMULATOR_CLANG}")
