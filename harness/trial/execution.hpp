// One call of a target: the inputs are placed, the pass runs, and the device's state is read.
#pragma once

#include <deque>
#include <optional>

#include "harness/case/case_json.hpp"
#include "harness/trial/operator.hpp"
#include "harness/trial/placement.hpp"

namespace wavecheck {

/// What stays the same from case to case.
struct Bench {
  Device& device;
  Target& target;
  Setup setup;
};

/// A call can be made twice with other poison and another schedule. Nothing in a result may depend
/// on either.
enum class Round : std::uint8_t { first, second };

/// The byte that a result is filled with before the call. No floating dtype reads it as plausible.
std::byte result_poison(Round round);

class Execution : private Allocator {
 public:
  /// `inputs` must outlive it; a streamed case has none. Throws Failure if the call fails, and
  /// Unavailable if it cannot be made here.
  Execution(const Bench& bench, const Signature& signature, const Case& subject,
            const HostTensors& inputs, Pass pass, Round round);

  /// Throws Failure if the target did not return it, or with another shape or dtype than declared.
  [[nodiscard]] const DeviceTensor& result(const ResultParameter& parameter) const;
  /// The result on the host. Not for a streamed case.
  const HostTensor& values(const ResultParameter& parameter);

  /// Throws Failure if the call wrote to anything but its results.
  void verify_untouched() const;

  [[nodiscard]] const std::vector<LaunchShape>& launches() const { return launches_; }

 private:
  DeviceTensor allocate(const std::string& name, DType dtype, const Integers& shape,
                        const Integers& strides) override;

  Device& device_;
  const Case& subject_;
  Round round_;
  std::deque<Placement> placements_;
  DeviceTensors results_;
  HostTensors downloaded_;
  std::vector<LaunchShape> launches_;
};

}  // namespace wavecheck
