// libpython is loaded at run time and by its stable ABI, so a build needs no Python headers, and a
// run without Python targets needs no libpython.
#include <dlfcn.h>
#include <fmt/format.h>

#include <cstddef>
#include <nlohmann/json.hpp>

#include "harness/base/configured.hpp"
#include "harness/base/errors.hpp"
#include "harness/case/case_json.hpp"
#include "harness/worker/python/bridge.hpp"

namespace wavecheck::python {
namespace {

template <typename Function>
Function* function(void* library, const char* name) {
  void* address = dlsym(library, name);
  if (address == nullptr)
    throw Unavailable(fmt::format("{} has no {}", kConfigured.libpython, name));
  return reinterpret_cast<Function*>(address);
}

bool start() {
  // Global, because extension modules expect to find the interpreter's symbols.
  void* library = dlopen(kConfigured.libpython, RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) {
    throw Unavailable(
        fmt::format("this target runs in Python, but {} has no shared library {} (see "
                    "docs/reference/install.md)",
                    kConfigured.python, kConfigured.libpython));
  }
  // The program's path is how an interpreter finds its virtual environment.
  function<void(const wchar_t*)>(library,
                                 "Py_SetProgramName")(function<wchar_t*(const char*, std::size_t*)>(
      library, "Py_DecodeLocale")(kConfigured.python, nullptr));
  function<void(int)>(library, "Py_InitializeEx")(/*signal handlers=*/0);
  // The collector would walk PyTorch's modules again and again as they load, and for ever after.
  const std::string script = fmt::format(
      "import gc, sys\nsys.path.insert(0, {})\n"
      "gc.disable()\nimport wavecheck._bridge\ngc.freeze()\ngc.enable()\n",
      json_text(std::string(kConfigured.source_folder) + "/harness/python"));
  const bool imported =
      function<int(const char*)>(library, "PyRun_SimpleString")(script.c_str()) == 0;
  // PyTorch takes the interpreter's lock whenever it calls into Python.
  function<void*()>(library, "PyEval_SaveThread")();
  return imported;
}

}  // namespace

void start_interpreter() {
  static const bool imported = start();
  if (!imported) throw Unavailable(fmt::format("{} cannot import PyTorch", kConfigured.python));
}

}  // namespace wavecheck::python
