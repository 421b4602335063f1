// A target: an implementation of some operators, on one device.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/case/signature.hpp"
#include "harness/devices/device.hpp"

namespace wavecheck {

/// A strided view of a buffer. Strides count elements.
struct DeviceTensor {
  std::shared_ptr<Buffer> buffer;
  std::size_t byte_offset = 0;
  DType dtype = DType::f32;
  Integers shape;
  Integers strides;

  [[nodiscard]] std::byte* data() const { return buffer->data() + byte_offset; }
};

/// By name.
using DeviceTensors = std::map<std::string, DeviceTensor, std::less<>>;

/// Hands a target memory that is poisoned and watched, and that lasts until its call is checked.
class Allocator {
 public:
  virtual ~Allocator() = default;
  virtual DeviceTensor allocate(const std::string& name, DType dtype, const Integers& shape,
                                const Integers& strides) = 0;
  /// What it holds in the end is no result.
  virtual DeviceTensor allocate_workspace(std::size_t bytes) = 0;
};

/// What a target may ask of a layout.
enum class Demand : std::uint8_t {
  contiguous,
  unit_last_stride,
  aligned,  ///< The address, and every stride but 1, is a multiple of 16 bytes if any layout's is.
  no_overlap,
  int32_offsets,
};

inline std::vector<std::string> demand_names() {
  return {"contiguous", "unit-last-stride", "aligned", "no-overlap", "int32-offsets"};
}

/// What a target declares about one operator.
struct Support {
  std::vector<std::string> options;          ///< The others are held at their defaults.
  std::optional<std::vector<DType>> dtypes;  ///< For the main tensor. Absent means all.
  bool has_backward = false;
  bool bit_exact = false;         ///< The same bits in every layout and on every run.
  bool rounds_each_step = false;  ///< It computes in the storage type, not in fp32.
  /// By result: the form that it comes in, where that is not the signature's usual one.
  std::map<std::string, std::string> forms = {};
  bool validates = true;   ///< It refuses the inputs that the operator's laws say it must.
  bool has_fakes = false;  ///< It may call registered operators, and can hold them to their fakes.
  std::map<std::string, std::vector<Demand>> layouts = {};  ///< By tensor, or "*" for all.
  /// It may store intermediate values in a half type, as eager PyTorch does.
  bool stores_halves = false;
  bool takes_masks = false;     ///< -infinity in a forward input is an ordinary value to it.
  bool finite_inputs = false;   ///< It is given no masks.
  bool propagates_nan = false;  ///< A NaN input must give a NaN wherever the reference does.
};

struct Request {
  const Case& subject;  ///< For its operator, dimensions and attributes.
  Pass pass;
  const DeviceTensors& inputs;
  Allocator& allocator;
  void* stream;
  const Signature* signature = nullptr;
  std::byte poison{};          ///< For memory that the target allocates by other means.
  bool against_fakes = false;  ///< Throw Failure if a fake is wrong. No results are wanted.
};

struct Reply {
  DeviceTensors results;
  int status = 0;  ///< A hipError_t.
  /// Once the work is done: throws Failure if it strayed from memory that the target allocated.
  std::function<void()> verify = {};
  bool met_fakes = false;  ///< There were fakes to compare.
};

class Target {
 public:
  virtual ~Target() = default;

  /// The operators that it implements.
  [[nodiscard]] virtual const std::map<std::string, Support>& operators() const = 0;

  /// Whether its first call of an operator may compile kernels.
  [[nodiscard]] virtual bool compiles() const { return false; }

  /// Starts one pass; the work may still be queued on return. Throws Unavailable for an input that
  /// the target does not support. Any other exception is a finding.
  virtual Reply call(const Request& request) = 0;
};

}  // namespace wavecheck
