#include "harness/check/properties/property.hpp"

#include "harness/base/names.hpp"
#include "harness/check/demands.hpp"

namespace wavecheck {
namespace {

std::vector<Property>& registered_properties() {
  static std::vector<Property> list;
  return list;
}

bool applies(const Property& property, Pass pass, const Trial& trial) {
  const Case& subject = trial.subject();
  if (!contains(property.passes, pass) || !property.is_for(trial.op())) return false;
  if (pass == Pass::backward &&
      !(trial.support().has_backward && has_backward(trial.signature(), subject))) {
    return false;
  }
  const bool is_timed = subject.strength == Strength::timed;
  if (is_timed || property.needs == Property::Needs::timing)
    return is_timed && property.needs == Property::Needs::timing;
  if (is_of_the_caller(property.name)) return subject.strength == Strength::ordinary;
  // opcheck copies whole storages, and that of a sparse tensor is gigabytes.
  if (property.needs == Property::Needs::fakes)
    return trial.support().has_fakes && subject.strength == Strength::ordinary;
  if (property.needs == Property::Needs::tensors) return !subject.is_large();
  const DeviceInfo& device = trial.bench().device.info();
  return property.needs == Property::Needs::launch || subject.strength != Strength::sampled ||
         device.runs_samples || !device.shares_host_memory;
}

/// A result is held to its signature, which may itself be what is wrong. The reference then has
/// another shape too, and throws UsageError.
void hear_the_reference(Trial& trial, Pass pass) {
  if (trial.subject().is_streamed()) return;
  try {
    static_cast<void>(trial.answer(trial.question(pass)));
  } catch (const Failure&) {
    trial.bench().on_reference(false);
  } catch (const Unavailable&) {
    trial.bench().on_reference(false);
  }
}

Outcome checked(const Property& property, Pass pass, Trial& trial) {
  try {
    return property.check(trial, pass);
  } catch (const Failure& failure) {
    if (failure.kind() == "shape") hear_the_reference(trial, pass);
    if (!trial.bench().device.misled_host()) throw;
    throw Unavailable("the target's host code reads what a sampled launch left incomplete");
  }
}

/// Returns false if the case is over.
bool apply(const Property& property, Pass pass, Trial& trial, Verdict& verdict) {
  Outcome outcome = Outcome::failed;
  try {
    outcome = checked(property, pass, trial);
  } catch (const TooDear&) {
    throw;
  } catch (const Unsupported& reason) {
    if (is_of_the_caller(property.name) && verdict.outcome != Outcome::skipped) {
      // A case keeps one reason, and any other matters more.
      if (verdict.left_out.empty()) verdict.left_out_because = reason.what();
      if (verdict.left_out.empty()) verdict.left_out = {property.name};
      return true;
    }
    verdict.message = verdict.left_out_because = reason.what();
    add_once(verdict.left_out, property.name);
    return pass == Pass::backward || verdict.outcome != Outcome::skipped;
  } catch (const Unavailable& reason) {
    verdict.message = reason.what();
    // Nothing has run, and the case is skipped; or a part has, and it is no pass.
    if (verdict.outcome == Outcome::skipped) return true;
    outcome = Outcome::inconclusive;
  } catch (const Failure& failure) {
    verdict.property = property.name;
    verdict.pass = pass;
    verdict.kind = failure.kind();
    verdict.site = failure.site();
    verdict.message = failure.what();
  }
  if (outcome != Outcome::skipped) {
    verdict.properties[property.name] = std::max(verdict.properties[property.name], outcome);
  }
  verdict.outcome = std::max(verdict.outcome, outcome);
  return outcome != Outcome::failed;
}

/// A target's own text may be of any length, and every failing case's is stored.
void shorten(std::string& text, std::size_t most) {
  if (text.size() <= most) return;
  text = text.substr(0, most / 2) + " [...] " + text.substr(text.size() - most / 2);
}

void note_warnings(Device& device, const Property& property, Pass pass, Verdict& verdict) {
  // Each case's are stored, and a kernel with more causes shows them once these are mended.
  constexpr std::size_t kMostWarnings = 16;
  constexpr std::size_t kLongestWarning = 600;
  for (const Failure& taken : device.take_warnings()) {
    const auto is_same = [&](const Warning& known) {
      return known.kind == taken.kind() && known.site == taken.site();
    };
    if (verdict.warnings.size() == kMostWarnings || std::ranges::any_of(verdict.warnings, is_same))
      continue;
    verdict.warnings.push_back({taken.kind(), taken.site(), taken.what(), property.name, pass});
    shorten(verdict.warnings.back().message, kLongestWarning);
  }
}

/// It comes after every property, so that it hides no finding.
void fail_on_first_warning(Verdict& verdict) {
  if (verdict.outcome == Outcome::failed || verdict.warnings.empty()) return;
  Warning& first = verdict.warnings.front();
  verdict.outcome = verdict.properties[first.property] = Outcome::failed;
  verdict.property = std::move(first.property);
  verdict.pass = first.pass;
  verdict.kind = std::move(first.kind);
  verdict.site = std::move(first.site);
  verdict.message = std::move(first.message);
  verdict.warnings.erase(verdict.warnings.begin());
}

/// Adds to `verdict`.
Verdict run_properties(const Bench& bench, const Operator& op, const Case& subject,
                       const std::vector<std::string>& selected,
                       const std::function<void(const std::string&, Pass)>& announce,
                       Verdict verdict) {
  Trial trial(bench, op, subject);
  const auto is_due = [&](const Property& property, Pass pass) {
    return (selected.empty() || contains(selected, property.name)) &&
           applies(property, pass, trial);
  };
  bool going = true;
  for (const Pass pass : {Pass::forward, Pass::backward}) {
    for (const Property& property : properties()) {
      if (!going || is_of_the_caller(property.name) || !is_due(property, pass)) continue;
      announce(property.name, pass);
      Verdict handed_over = verdict;
      going = apply(property, pass, trial, verdict);
      note_warnings(bench.device, property, pass, verdict);
      if (going) continue;
      handed_over.warnings = verdict.warnings;
      for (const Property& owner : properties()) {
        if (owner.rank <= property.rank || !contains(owner.kinds, verdict.kind) ||
            !is_due(owner, pass))
          continue;
        announce(owner.name, pass);
        if (!apply(owner, pass, trial, handed_over)) verdict = handed_over;
      }
    }
  }
  // Their faults depend little on the case, so unless they are asked for a share of cases will do.
  constexpr std::uint32_t kOneIn = 4;
  going = going && (!selected.empty() || subject.data_seed % kOneIn == 0);
  for (const Property& property : properties()) {
    for (const Pass pass : {Pass::forward, Pass::backward}) {
      if (!going || !is_of_the_caller(property.name) || !is_due(property, pass)) continue;
      announce(property.name, pass);
      going = apply(property, pass, trial, verdict);
    }
  }
  if (verdict.outcome == Outcome::skipped && verdict.message.empty())
    verdict.message = kNoPropertyApplies;
  constexpr std::size_t kLongestMessage = 2000;
  constexpr std::size_t kLongestReason = 300;
  shorten(verdict.message, verdict.outcome == Outcome::failed ? kLongestMessage : kLongestReason);
  shorten(verdict.site, kLongestReason);
  shorten(verdict.left_out_because, kLongestReason);
  verdict.most_blocks = std::max(verdict.most_blocks, trial.most_blocks());
  verdict.bound_used = std::max(verdict.bound_used, trial.bound_used);
  verdict.rival = trial.rival;
  verdict.costs = trial.costs;
  return verdict;
}

Verdict check_properties(const Bench& bench, const Operator& op, const Case& subject,
                         const std::vector<std::string>& selected,
                         const std::function<void(const std::string&, Pass)>& announce) {
  const DType dtype = subject.tensors.front().dtype;
  const Support& support = bench.target.operators().at(subject.op);
  if (!supports(support, dtype)) {
    return {.message = "the target does not support " + std::string(name_of(dtype))};
  }
  if (!fits_demands(support, subject)) return {.message = "the target needs offsets below 2^31"};
  const auto check_as_of_a_model = [&] {
    Case model = subject;
    model.strength = Strength::model;
    model.against.clear();
    return run_properties(bench, op, model, selected, announce, {});
  };
  Verdict values;
  // A kernel that is fast because it is wrong must not pass.
  if (subject.strength == Strength::timed && subject.largest_count() <= kLargestModelCount)
    values = check_as_of_a_model();
  if (values.outcome == Outcome::failed) return values;
  try {
    return run_properties(bench, op, subject, selected, announce, values);
  } catch (const TooDear&) {
    return check_as_of_a_model();
  }
}

}  // namespace

PropertyRegistration::PropertyRegistration(Property property) {
  const auto place =
      std::ranges::upper_bound(registered_properties(), property.rank, {}, &Property::rank);
  registered_properties().insert(place, std::move(property));
}

const std::vector<Property>& properties() {
  return registered_properties();
}

Verdict check_case(const Bench& bench, const Operator& op, const Case& subject,
                   const std::vector<std::string>& selected,
                   const std::function<void(const std::string&, Pass)>& announce) {
  bench.device.take_warnings();  // Those of warming up, or of an earlier case's evidence.
  try {
    Verdict verdict = check_properties(bench, op, subject, selected, announce);
    if (bench.setup.fails_on_warnings) fail_on_first_warning(verdict);
    return verdict;
  } catch (const Unsupported& reason) {  // Its inputs cannot be made.
    return {.message = reason.what()};
  }
}

}  // namespace wavecheck
