// One process may drive several GPUs, so a call's tensors need not be on the current device.
#include <memory>
#include <string>

#include "harness/check/properties/agreement.hpp"
#include "harness/check/properties/property.hpp"

namespace wavecheck {
namespace {

constexpr const char* kWrongDevice = "wrong-device";

/// Makes a device current when it ends.
auto returning_to(Device& device) {
  const auto make_current = [](Device* each) { each->make_current(); };
  return std::unique_ptr<Device, decltype(make_current)>(&device, make_current);
}

/// Hands a target tensors of the second device, while `current` is the current one.
class Elsewhere final : public Target {
 public:
  Elsewhere(Target& target, Device& second, Device& current)
      : target_(target), second_(second), current_(current) {}

  [[nodiscard]] const std::map<std::string, Support>& operators() const override {
    return target_.operators();
  }

  Reply call(const Request& request) override {
    Request moved = request;
    moved.second_device = &second_;
    const auto back = returning_to(second_);
    current_.make_current();
    Reply reply = target_.call(moved);
    if (!current_.is_current())
      throw Failure(kWrongDevice, "the current device", "the call changed the current device");
    // Work that strayed there must run while the tensors' own stream is still busy.
    if (&current_ != &second_) current_.synchronize();
    return reply;
  }

 private:
  Target& target_;
  Device& second_;
  Device& current_;
};

void require_same_on(Device& second, Device& current, Trial& trial, Pass pass) {
  const auto back = returning_to(trial.bench().device);
  Elsewhere target(trial.bench().target, second, current);
  const Bench bench{second, target, trial.bench().setup};
  Execution there(bench, trial.signature(), trial.subject(), trial.inputs(), pass, Round::first);
  there.call().verify_untouched();
  trial.bench().device.make_current();
  require_agreement(trial, pass, there, kWrongDevice, "against the first device");
}

bool passes_when_current(Device& second, Trial& trial, Pass pass) {
  try {
    if (!trial.bench().device.healthy()) return false;
    require_same_on(second, second, trial, pass);
    return true;
  } catch (const Failure&) {
    return false;
  } catch (const Unavailable&) {
    return false;
  }
}

Outcome check_devices(Trial& trial, Pass pass) {
  Device& first = trial.bench().device;
  trial.run(pass);
  Device* second = first.second_device();
  if (second == nullptr) return Outcome::skipped;
  const bool is_current = trial.support().current_device_only;
  try {
    require_same_on(*second, is_current ? *second : first, trial, pass);
  } catch (const Failure& failure) {
    if (failure.kind() == kBeyondEmulatorKind) throw;
    const bool lacks_guard = !is_current && passes_when_current(*second, trial, pass);
    throw Failure(
        failure.kind(), failure.site(),
        std::string("with the tensors on a second device, ") + failure.what() +
            (lacks_guard ? "; it is right if that device is the current one (add a device "
                           "guard, or declare current_device_only)"
                         : ""));
  }
  return Outcome::passed;
}

const PropertyRegistration kDevices({
    .name = "devices",
    .summary = "Tensors on a device that is not the current one give the same result.",
    .rank = 96,
    .check = check_devices,
});

}  // namespace
}  // namespace wavecheck
