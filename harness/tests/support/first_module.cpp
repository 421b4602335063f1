// A module as release 0.1.0 built one, with two bindings so that their size matters.
#include <array>
#include <cstddef>

namespace {

struct FirstBinding {
  const char* op;
  int (*forward)(void*);
  int (*backward)(void*) = nullptr;
  const char* options = "";
  const char* dtypes = "fp32";
  bool bit_exact = false;
  bool rounds_each_step = false;
  const char* forms = "";
};

int refuse(void* /*call*/) {
  return 1;
}

constexpr std::array kBindings{FirstBinding{"roll", refuse}, FirstBinding{"rope", refuse}};

}  // namespace

extern "C" const void* wavecheck_bindings_v1(std::size_t* count) {
  *count = kBindings.size();
  return kBindings.data();
}
