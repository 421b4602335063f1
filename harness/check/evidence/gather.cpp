#include "harness/check/evidence/gather.hpp"

#include <fmt/format.h>

#include <system_error>

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"
#include "harness/case/token.hpp"
#include "harness/check/evidence/error_mapper.hpp"
#include "harness/check/evidence/safetensors.hpp"
#include "harness/check/properties/agreement.hpp"
#include "harness/check/properties/property.hpp"

namespace wavecheck {
namespace {

constexpr std::size_t kExcerptValues = 8;
/// An optimiser's step takes lists of tensors. The file has them all.
constexpr std::size_t kMostExcerpts = 24;
constexpr std::size_t kMostMaps = 4;
constexpr std::size_t kLongestReason = 200;

std::string reason_text(const std::exception& error) {
  const std::string_view what = error.what();  // libtorch adds a stack trace.
  return std::string(what.substr(0, std::min(what.find('\n'), kLongestReason)));
}

std::string ending_text(const std::string& kind) {
  return fmt::format("the call gives no result ({})", kind);
}

class Gatherer {
 public:
  Gatherer(Trial& trial, const Verdict& verdict)
      : trial_(trial), verdict_(verdict), recorder_(!trial.subject().is_large()) {
    trial_.observer = &recorder_;
  }
  Gatherer(const Gatherer&) = delete;
  Gatherer& operator=(const Gatherer&) = delete;
  ~Gatherer() { trial_.observer = nullptr; }

  void take_whole(bool calls_target) {
    take_inputs();
    if (calls_target) {
      const std::optional<Recording> other = fail_again();
      take_results();
      if (other) keep_other(*other);
    } else {
      take_reference_alone(ending_text(verdict_.kind));
    }
  }

  void take_large(bool calls_target) {
    notes_.emplace_back("The case is too large to keep its tensors.");
    if (!calls_target || !verdict_.is(FindingKind::kWrongElements)) return;
    if (const std::string why = obstacle(trial_); !why.empty()) {
      notes_.push_back(fmt::format("There is no picture: {}.", why));
      return;
    }
    bool agrees = true;
    for (const ResultParameter& result : trial_.results(verdict_.pass))
      agrees &= compare(trial_, result);
    if (agrees) notes_.emplace_back("It did not fail when it was run once more.");
  }

  Evidence finish(const std::filesystem::path& file) {
    if (!left_out_.empty()) {
      notes_.push_back(fmt::format("The file holds at most {} MiB, and lacks {}.",
                                   kMostEvidenceBytes >> 20U, fmt::join(left_out_, ", ")));
    }
    if (!file_.tensors.empty()) write(file);
    evidence_.note = joined(notes_, " ");
    return evidence_;
  }

 private:
  [[nodiscard]] const char* pass_name() const {
    return verdict_.pass == Pass::forward ? "forward" : "backward";
  }

  void take_inputs() {
    for (const TensorSpec& spec : trial_.subject().tensors) {
      if (!trial_.signature().is_given(spec.name, verdict_.pass)) continue;
      const std::string name = "input." + spec.name;
      show(name, trial_.inputs().at(spec.name));
      file_.metadata["strides." + name] = list_text(strides_of(spec.layout, spec.shape));
      file_.metadata["offset." + name] = std::to_string(spec.layout.offset);
    }
  }

  /// Checks the property once more. Returns the comparison that failed it, if that was with
  /// something other than the reference, such as a second run.
  std::optional<Recording> fail_again() {
    try {
      find_named(properties(), "property", verdict_.property).check(trial_, verdict_.pass);
      notes_.emplace_back("It did not fail when it was run once more, for these values.");
    } catch (const Failure&) {
      std::optional<Recording> last = recorder_.take();
      if (last && !last->map.context.empty()) return last;
    } catch (const std::exception& error) {
      notes_.push_back(fmt::format("It could not be checked again: {}.", reason_text(error)));
    }
    return std::nullopt;
  }

  /// Why the call gives no results. Empty if it does.
  [[nodiscard]] std::string obstacle(Trial& trial) const {
    if (!trial.bench().device.healthy()) return "the device has faulted";
    try {
      trial.run(verdict_.pass);
      return {};
    } catch (const Failure& failure) {
      return ending_text(failure.kind());
    } catch (const std::exception& error) {
      return reason_text(error);
    }
  }

  void take_results() {
    const std::string why = obstacle(trial_);
    if (why.empty()) {
      take_results_of(trial_);
      return;
    }
    // A checker stops a call that a GPU would see to its end, as at a race or an unset value.
    Trial unchecked(trial_.bench(), trial_.op(), trial_.subject(), trial_.inputs(),
                    Scrutiny::light);
    if (!obstacle(unchecked).empty()) {
      take_reference_alone(why);
      return;
    }
    notes_.emplace_back("The actual output is of a call with only bounds and launches checked.");
    take_results_of(unchecked);
  }

  void take_results_of(Trial& trial) {
    Execution& run = trial.run(verdict_.pass);
    bool agrees = true;
    for (const ResultParameter& result : trial.results(verdict_.pass)) {
      const std::string name = "actual." + result.name;
      try {
        show(name, run.values(result));
        file_.metadata["strides." + name] = list_text(run.result(result).strides);
      } catch (const Failure& failure) {
        notes_.push_back(fmt::format("There is no {}: {}.", name, reason_text(failure)));
      }
      agrees &= take_reference(result) && compare(trial, result);
    }
    if (agrees)
      notes_.push_back(fmt::format("The {} pass agrees with the reference.", pass_name()));
  }

  void take_reference_alone(const std::string& why) {
    notes_.push_back(fmt::format("There is no actual output: {}.", why));
    if (trial_.signature().has_choices()) return;  // The reference needs them.
    for (const ResultParameter& result : trial_.signature().results_of(verdict_.pass)) {
      if (result.is_in(trial_.subject())) take_reference(result);
    }
  }

  bool take_reference(const ResultParameter& result) {
    try {
      const Expected& expected = trial_.expected(verdict_.pass, result);
      if (result.is_choice) return true;
      keep_expected("", result.name, expected,
                    result.least_shape ? expected.shape : evaluate(result.shape, trial_.subject()));
      return true;
    } catch (const std::exception& error) {
      notes_.push_back(
          fmt::format("There is no expected.{}: {}.", result.name, reason_text(error)));
      return false;
    }
  }

  /// Returns whether the result has no element that is off from the reference.
  bool compare(Trial& trial, const ResultParameter& result) {
    trial.observer = &recorder_;
    recorder_.take();
    try {
      result_agrees_with_reference(trial, verdict_.pass, result);
      return true;
    } catch (const Failure&) {
      const std::optional<Recording> recording = recorder_.take();
      if (!recording) return false;  // Its shape or its strides are wrong: no value was compared.
      if (evidence_.maps.size() < kMostMaps) evidence_.maps.push_back(recording->map);
      if (recording->part) keep("wrong." + result.name, recording->part->wrong);
    } catch (const Unavailable& reason) {
      notes_.push_back(fmt::format("{} was not compared: {}.", result.name, reason_text(reason)));
    }
    return false;
  }

  /// Under the property's name, as "layout.expected.y".
  void keep_other(const Recording& recording) {
    const std::string prefix = verdict_.property + ".";
    const std::string& name = recording.map.result;
    evidence_.maps.insert(evidence_.maps.begin(), recording.map);
    if (!recording.part) return;
    const Recording::Part& part = *recording.part;
    show(prefix + "actual." + name, part.actual);
    keep_expected(prefix, name, part.expected, part.actual.shape);
    keep(prefix + "wrong." + name, part.wrong);
    file_.metadata[prefix + "context"] = recording.map.context;
  }

  void keep_expected(const std::string& prefix, const std::string& name, const Expected& expected,
                     const Integers& shape) {
    if (expected.bits) {
      show(prefix + "expected." + name, *expected.bits);
      return;
    }
    show(prefix + "expected." + name, {DType::f64, shape, expected.value});
    keep(prefix + "bound." + name, {DType::f64, shape, expected.tolerance});
  }

  /// Keeps it, and puts its first values on the page.
  void show(const std::string& name, const HostTensor& tensor) {
    keep(name, tensor);
    if (evidence_.tensors.size() == kMostExcerpts) return;
    Excerpt excerpt{name, std::string(name_of(tensor.dtype)), tensor.shape};
    for (std::size_t i = 0; i < std::min(tensor.count(), kExcerptValues); ++i)
      excerpt.values.push_back(tensor.element_text(i));
    evidence_.tensors.push_back(std::move(excerpt));
  }

  void keep(const std::string& name, const HostTensor& tensor) {
    if (bytes_ + tensor.bytes.size() > kMostEvidenceBytes) {
      left_out_.push_back(name);
      return;
    }
    bytes_ += tensor.bytes.size();
    file_.tensors[name] = tensor;
  }

  void write(const std::filesystem::path& file) {
    file_.metadata["token"] =
        encode_token({trial_.subject(), trial_.bench().setup, verdict_.property, verdict_.kind});
    file_.metadata["pass"] = pass_name();
    try {
      write_safetensors(file_, file);
      evidence_.file = file.string();
    } catch (const std::system_error& error) {
      notes_.push_back(
          fmt::format("The tensors could not be written: {}.", error.code().message()));
    }
  }

  Trial& trial_;
  const Verdict& verdict_;
  ErrorMapper recorder_;
  Evidence evidence_;
  std::vector<std::string> notes_;
  TensorFile file_;
  std::size_t bytes_ = 0;
  std::vector<std::string> left_out_;
};

}  // namespace

Evidence gather_evidence(Trial& trial, const Verdict& verdict, const std::filesystem::path& file,
                         bool calls_target) {
  if (trial.subject().strength == Strength::timed)
    return {.note = "A timed case keeps no tensors."};
  Gatherer gatherer(trial, verdict);
  if (trial.subject().is_large()) {
    gatherer.take_large(calls_target);
  } else {
    gatherer.take_whole(calls_target);
  }
  return gatherer.finish(file);
}

}  // namespace wavecheck
