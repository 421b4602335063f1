// What a kernel module includes to offer its kernels as a target: one Binding an operator.
// Header-only, C++17, and only plain types cross the boundary, so any compiler can build a module.
//
//   int forward(module::Call& call) {
//     const module::Tensor x = call.input("x");
//     const module::Tensor y = call.output("y", x.dtype, x.rank, x.sizes.data(), nullptr);
//     return launch_my_kernel(x.data, y.data, static_cast<hipStream_t>(call.stream()));
//   }
//   const module::Registration kMine({"roll", forward});
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "harness/case/dtype.hpp"

namespace wavecheck::module {

inline constexpr int kMaxRank = 8;

/// A strided view of device memory. Strides count elements and are never negative.
struct Tensor {
  void* data = nullptr;
  DType dtype = DType::f32;
  int rank = 0;
  std::array<std::int64_t, kMaxRank> sizes{};
  std::array<std::int64_t, kMaxRank> strides{};
};

struct Integers {
  const std::int64_t* data = nullptr;
  std::size_t size = 0;
};

/// One call of an operator. Arguments and results go by the names in its signature. A backward call
/// has every argument of the forward call, and the upstream gradient.
class Call {
 public:
  [[nodiscard]] virtual bool has_input(const char* name) const = 0;  ///< Some are optional.
  [[nodiscard]] virtual Tensor input(const char* name) const = 0;
  [[nodiscard]] virtual std::int64_t integer(const char* name) const = 0;  ///< Flags are 0 or 1.
  [[nodiscard]] virtual double real(const char* name) const = 0;
  [[nodiscard]] virtual Integers integers(const char* name) const = 0;

  /// Allocates the result `name`, filled with poison. Null `strides` mean dense.
  virtual Tensor output(const char* name, DType dtype, int rank, const std::int64_t* sizes,
                        const std::int64_t* strides) = 0;
  /// Says that the result `name` is the argument `input`, overwritten.
  virtual void output_in_place(const char* name, const char* input) = 0;
  /// Poisoned scratch memory that lives until the call's work is done.
  virtual void* workspace(std::size_t bytes) = 0;
  /// The hipStream_t to launch on. Its device, which has the tensors, is the current one.
  [[nodiscard]] virtual void* stream() const = 0;

 protected:
  ~Call() = default;
};

/// Returns a hipError_t. An exception that leaves it is a finding.
using Entry = int (*)(Call&);

struct Binding {
  const char* op = nullptr;
  Entry forward = nullptr;
  Entry backward = nullptr;  ///< Null skips the gradient checks.
  /// Comma-separated names of the options that are honoured. The others keep their defaults.
  const char* options = "";
  /// Comma-separated names of the supported dtypes. Null means all that the operator has.
  const char* dtypes = nullptr;
  bool bit_exact = false;         ///< Results are the same bits in every layout and on every run.
  bool rounds_each_step = false;  ///< Arithmetic is done in the storage type, not in fp32.
  /// Comma-separated RESULT=FORM pairs, for a result that has several forms: "lse=batched".
  const char* forms = "";
  /// Comma-separated demands, on every tensor or as TENSOR=DEMAND: "aligned, freqs=contiguous".
  const char* layouts = "";
  // These mean what their namesakes in Python's `supports` do.
  bool validates = true;
  bool default_stream = false;
  bool flushes_subnormals = false;
  bool rounds_once = false;
  bool finite_inputs = false;
  bool propagates_nan = false;
  bool sees_updates = false;
  bool capturable = false;
};

/// Hidden, so that two modules in one process keep their own lists.
__attribute__((visibility("hidden"))) inline std::vector<Binding>& bindings() {
  static std::vector<Binding> list;
  return list;
}

__attribute__((visibility("hidden"))) inline std::vector<Binding (*)()>& binding_makers() {
  static std::vector<Binding (*)()> list;
  return list;
}

/// Define one at namespace scope for each operator.
struct __attribute__((visibility("hidden"))) Registration {
  explicit Registration(const Binding& binding) { bindings().push_back(binding); }
  /// For a binding that depends on the device. `make` is called once the module has loaded.
  explicit Registration(Binding (*make)()) { binding_makers().push_back(make); }
};

}  // namespace wavecheck::module

/// The one symbol that the harness looks up. A Binding may gain fields at its end, since its size
/// goes with it. Any other change to the interface gets a new number.
extern "C" __attribute__((visibility("default"), used)) inline const wavecheck::module::Binding*
wavecheck_bindings_v2(std::size_t* count, std::size_t* size) {
  *size = sizeof(wavecheck::module::Binding);
  for (const auto make : std::exchange(wavecheck::module::binding_makers(), {}))
    wavecheck::module::bindings().push_back(make());
  *count = wavecheck::module::bindings().size();
  return wavecheck::module::bindings().data();
}
