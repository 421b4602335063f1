# The interpreter that workers embed: WAVECHECK_PYTHON_PROGRAM, and its WAVECHECK_LIBPYTHON.

execute_process(COMMAND "${WAVECHECK_PYTHON}" -c [[
import os, sys, sysconfig
name = f"libpython{sysconfig.get_config_var('LDVERSION')}.so.1.0"
folders = [os.path.join(sys.base_prefix, "lib"), sysconfig.get_config_var("LIBDIR") or ""]
files = [os.path.join(folder, name) for folder in folders]
print(sys.executable, next(filter(os.path.exists, files), name), sep=";", end="")]]
  OUTPUT_VARIABLE python COMMAND_ERROR_IS_FATAL ANY)
list(POP_FRONT python WAVECHECK_PYTHON_PROGRAM WAVECHECK_LIBPYTHON)

# Without that library only Python targets are lost, so it is installed when one is named.
if(NOT IS_ABSOLUTE "${WAVECHECK_LIBPYTHON}")
  execute_process(COMMAND "${WAVECHECK_PYTHON}" -c "import ctypes; ctypes.CDLL('${WAVECHECK_LIBPYTHON}')"
                  RESULT_VARIABLE status ERROR_QUIET)
  if(NOT status EQUAL 0)
    file(REAL_PATH "${WAVECHECK_PYTHON_PROGRAM}" real_program)
    if(real_program MATCHES "^/usr/bin/(python[0-9.]+)$")
      wavecheck_note_missing(python lib${CMAKE_MATCH_1})
    else()
      wavecheck_note_missing(python-not-from-apt ${WAVECHECK_LIBPYTHON})
    endif()
  endif()
endif()
