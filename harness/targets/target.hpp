// A target: an implementation of some operators, on one device.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/base/errors.hpp"
#include "harness/base/fields.hpp"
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

inline const std::vector<std::string>& enum_names(Demand /*demand*/) {
  static const std::vector<std::string> names{"contiguous", "unit-last-stride", "aligned",
                                              "no-overlap", "int32-offsets"};
  return names;
}

/// What a target of any sort declares about one operator. docs/reference/python.md says what each
/// declaration means.
struct Support {
  std::vector<std::string> options;          ///< The others are held at their defaults.
  std::optional<std::vector<DType>> dtypes;  ///< For the main tensor. Absent means all.
  bool has_backward = false;
  bool bit_exact = false;
  bool rounds_each_step = false;
  /// By result: the form that it comes in, where that is not the signature's usual one.
  std::map<std::string, std::string> forms = {};
  bool validates = true;
  bool has_fakes = false;  ///< It may call registered operators, and can hold them to their fakes.
  std::map<std::string, std::vector<Demand>> layouts = {};  ///< By tensor, or "*" for all.
  bool default_stream = false;
  bool flushes_subnormals = false;
  bool rounds_once = false;
  bool finite_inputs = false;
  bool propagates_nan = false;
  bool sees_updates = false;
  bool current_device_only = false;
  bool capturable = false;
  bool owes_gradient = false;  ///< If not, it may give gradients, and those are checked.
  bool is_own = false;         ///< The target declared the operator too.
  bool consumes_gradient = false;

  // Not `sees_updates`: Python makes both calls itself, since they need the same tensor objects.
  WAVECHECK_FIELDS(options, dtypes, bit_exact, rounds_each_step, forms, validates, layouts,
                   default_stream, flushes_subnormals, rounds_once, finite_inputs, propagates_nan,
                   current_device_only, capturable, owes_gradient, is_own, consumes_gradient)
};

struct Request {
  const Case& subject;  ///< For its operator, dimensions and attributes.
  Pass pass;
  const DeviceTensors& inputs;
  Allocator& allocator;
  void* stream;
  const Signature* signature = nullptr;
  std::byte poison{};               ///< For memory that the target allocates by other means.
  bool against_fakes = false;       ///< Throw Failure if a fake is wrong. No results are wanted.
  bool is_held = false;             ///< A sampled case runs whole, so that memory must be real.
  Device* second_device = nullptr;  ///< If set, the tensors and the stream are its own.
};

struct Reply {
  DeviceTensors results;
  int status = 0;  ///< A hipError_t.
  /// Once the work is done: throws Failure if it strayed from memory that the target allocated.
  std::function<void()> verify = {};
  bool met_fakes = false;  ///< There were fakes to compare.
};

/// The target is not what was asked for, as when it falls back on another back end. Unlike any
/// other exception from a call, it is no finding: it ends the run.
class WrongTarget : public UsageError {
 public:
  using UsageError::UsageError;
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
