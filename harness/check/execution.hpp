// A call of a target: the inputs are placed, the pass runs, and the device's state is read.
#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "harness/case/case_json.hpp"
#include "harness/check/operator.hpp"
#include "harness/check/placement.hpp"

namespace wavecheck {

/// What stays the same from case to case.
struct Bench {
  Device& device;
  Target& target;
  Setup setup;
  /// Calls are made as a hand-written test makes them: on the null stream, with zeros in place of
  /// poison, and with nothing watching.
  bool conventional = false;
  /// Is told when a reference starts and when it has ended, since its time is not the target's.
  std::function<void(bool is_running)> on_reference = [](bool /*is_running*/) {};
};

/// A call can be made twice with other poison, another schedule and another stream. Nothing in a
/// result may depend on these.
enum class Round : std::uint8_t { first, second };

/// The byte that a result is filled with before the call. No floating dtype reads it as plausible.
std::byte result_poison(Round round);

/// The device memory that the arguments and results of a pass take.
double bytes_needed(const Signature& signature, const Case& subject, Pass pass);

/// What an input of a streamed case holds. `is_held` is as in `Placement::Plan`.
using Supply = std::function<Contents(const TensorSpec& tensor, bool is_held)>;

class Execution : private Allocator {
 public:
  /// Places the inputs, which must outlive it; a streamed case has none, and gets those of
  /// `supply` or else its plain data. Throws Unavailable if they do not fit. Then comes one of the
  /// kinds of call.
  Execution(const Bench& bench, const Signature& signature, const Case& subject,
            const HostTensors& inputs, Pass pass, Round round, Scrutiny scrutiny = Scrutiny::full,
            Supply supply = {});

  /// Throws Failure if the call fails, and Unavailable if the target declines it.
  Execution& call();
  /// The same, for its cost alone. It may be repeated, and then reuses the memory of its results.
  Cost measure();
  /// Makes the call into a graph, on a device that `captures`. It reuses the memory of results.
  void capture();
  /// Places the inputs again and launches the graph. Since the capture, the inputs' values and the
  /// case's lengths may have been changed in place.
  Execution& replay();
  /// For inputs outside the contract: the text of the exception that the target raised, if it did.
  /// Throws Failure if it raised one and wrote to an input all the same.
  std::optional<std::string> call_for_refusal();

  /// Has the target compare the registered operators that it calls with their fakes. Returns
  /// whether there were any, and throws Failure if one is wrong.
  bool call_against_fakes();

  [[nodiscard]] bool returned(const ResultParameter& parameter) const {
    return reply_.results.contains(parameter.name);
  }
  /// Throws Failure if the target did not return it, or not with the declared shape, dtype and
  /// place.
  [[nodiscard]] const DeviceTensor& result(const ResultParameter& parameter) const;
  /// The result on the host, in its usual form. Not for a streamed case.
  const HostTensor& values(const ResultParameter& parameter);

  /// Throws Failure if the call wrote to anything but its results.
  void verify_untouched() const;

  [[nodiscard]] const std::vector<LaunchShape>& launches() const { return launches_; }

  /// Whether it is of a sampled case, and runs every block on real memory.
  [[nodiscard]] bool is_held() const { return is_held_; }
  /// False where a sampled case did not fit its GPU, and ran over memory that is mapped many times.
  [[nodiscard]] bool has_values() const {
    return !conditions_.sampled || bench_.device.info().runs_samples;
  }

 private:
  void place_inputs();
  Reply call_as_declared(bool against_fakes);
  DeviceTensor allocate(const std::string& name, DType dtype, const Integers& shape,
                        const Integers& strides) override;
  DeviceTensor allocate_workspace(std::size_t bytes) override;
  DeviceTensor place_unset(const std::string& name, DType dtype, const Integers& shape,
                           const Integers& strides, TensorView::Role role);

  /// Turns the target's exception into a Failure.
  int start(bool against_fakes = false);
  [[nodiscard]] const ResultForm* declared_form(const ResultParameter& parameter) const;

  const Bench& bench_;
  const Signature& signature_;
  const Case& subject_;
  const HostTensors& inputs_;
  Supply supply_;
  Pass pass_;
  Round round_;
  Scrutiny scrutiny_;
  bool is_held_;
  Conditions conditions_;
  std::deque<Placement> placements_;
  DeviceTensors arguments_;
  std::size_t next_placement_ = 0;  ///< The one that the target's next allocation gets.
  Reply reply_;
  HostTensors downloaded_;
  std::vector<LaunchShape> launches_;
  Device::Graph graph_;
};

}  // namespace wavecheck
