# wavecheck_note_missing(<part> <package>...)
#   Records the Debian packages that a part of the build lacks, one a line, in
#   <build>/missing/<part>. The wavecheck script installs those that its command needs, so it never
#   asks for anything that CMake can find.

file(REMOVE_RECURSE "${PROJECT_BINARY_DIR}/missing")

function(wavecheck_note_missing part)
  foreach(package IN LISTS ARGN)
    file(APPEND "${PROJECT_BINARY_DIR}/missing/${part}" "${package}\n")
  endforeach()
endfunction()
