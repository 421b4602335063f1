#include "harness/runner/worker_handle.hpp"

#include <fmt/format.h>

#include "harness/base/errors.hpp"
#include "harness/case/target_name.hpp"
#include "harness/case/token.hpp"
#include "harness/runner/clock.hpp"
#include "harness/runner/provenance.hpp"
#include "harness/runner/stop.hpp"

namespace wavecheck {
namespace {

/// For requests in which no target runs. Loading libtorch from a cold network disk takes this long.
constexpr Seconds kHarnessTimeout{300};
/// A target that keeps compilers at work is waited for, up to so many warm timeouts.
constexpr int kCompilingTimeouts = 10;
/// How a Python target's worker ends if it was in a compiler, or waiting for one's lock. See
/// harness/python/wavecheck/ending.py.
constexpr std::string_view kEndedCompiling = "SIGINT";
/// A case whose worker is killed this often in a row is taken to bring that about.
constexpr int kMostKills = 3;
/// Large cases reserve memory out of this share of what was free at the start. The rest is for
/// small ones, and for the workers themselves.
constexpr double kReservableShare = 0.8;
/// What a target allocates for itself cannot be known beforehand.
constexpr double kRoomForTemporaries = 1.5;

bool is_from_outside(const std::string& ending) {
  return ending == "SIGKILL" || ending == "SIGTERM" || ending == "SIGINT" || ending == "SIGHUP";
}

[[noreturn]] void throw_refusal(const protocol::Refusal& refusal) {
  switch (refusal.cause) {
    case protocol::Refusal::Cause::usage: throw UsageError(refusal.message);
    case protocol::Refusal::Cause::unavailable: throw Unavailable(refusal.message);
    case protocol::Refusal::Cause::internal: break;
  }
  throw std::runtime_error("wavecheck itself failed: " + refusal.message);
}

}  // namespace

bool needs_own_turn(const protocol::Source& source) {
  const Strength strength = protocol::strength_of(source);
  return strength == Strength::full || strength == Strength::timed || strength == Strength::sampled;
}

std::optional<Seconds> Worker::take_step() {
  const std::optional<StepBoard::Step> step = process_->board().take();
  if (!step) return std::nullopt;
  const std::uint16_t place = step->property;
  if (place >= catalog_.properties.size() && place < StepBoard::kConventional)
    return std::nullopt;  // A stray write.
  step_ = {.property = place == StepBoard::kConventional ? kConventional : "", .pass = step->pass};
  if (place == StepBoard::kNoProperty) return kHarnessTimeout;
  if (place == StepBoard::kWarming) return step->weight * warm_timeout_;
  if (place != StepBoard::kConventional) step_.property = catalog_.properties[place].name;
  return step->weight * timeout_;
}

void Worker::collect_filed(Process& process) {
  for (const std::string& line : process.take_filed()) {
    protocol::Response filed = protocol::decode_response(line);
    if (Case* probed = std::get_if<Case>(&filed)) {
      last_probed_ = std::move(*probed);
    } else {
      answers_.push_back(std::get<protocol::Checked>(std::move(filed)));
    }
  }
}

protocol::Response Worker::exchange(const protocol::Request& request,
                                    const std::function<bool()>& give_up) {
  process_->channel().send(protocol::encode(request));
  step_ = {};
  Seconds limit = kHarnessTimeout;  // Until a step starts, the time is the harness's own.
  // Counted in slices and not by the clock, so that a suspended run does not wake up to a hang.
  Seconds waited{0};
  Seconds compiled{0};  // In whole limits, before `waited`.
  std::optional<std::string> line;
  while (!(line = process_->channel().receive(kWaitSlice))) {
    const Seconds slice = time_spent(process_->id(), kWaitSlice);
    process_->trim_output();
    if (const std::optional<Seconds> next = take_step()) {
      limit = *next;
      waited = compiled = Seconds(0);
    }
    waited += slice;
    spent_ += slice;
    const bool died = process_->channel().closed();
    const bool abandoned = stop_requested() || (give_up && give_up());
    if (!died && !abandoned && waited < limit) continue;
    const bool is_compiling = !died && !abandoned && process_->awaits_programs(limit);
    if (is_compiling && compiled + waited < kCompilingTimeouts * warm_timeout_) {
      compiled += std::exchange(waited, Seconds(0));
      continue;
    }
    const std::unique_ptr<Process> process = std::move(process_);
    std::string output = process->output_tail();  // Not what it says as it is ended.
    const std::string ending = process->end();
    collect_filed(*process);
    if (abandoned) throw Abandoned();
    if (!output.empty()) output.insert(0, "; it last printed:\n");
    if (died) {
      const char* hint = ending == "SIGKILL" ? ", as when memory runs out" : "";
      throw Lost{"crash", ending, fmt::format("the worker ended with {}{}{}", ending, hint, output),
                 is_from_outside(ending)};
    }
    const char* option = step_.property.empty() ? "--warm-timeout" : "--timeout";
    if (is_compiling || ending == kEndedCompiling) {
      throw Unavailable(fmt::format(
          "the target was still compiling, or waiting for a build's lock, after {:.0f} s (see "
          "{}){}",
          (compiled + waited).count(), is_compiling ? "--warm-timeout" : option, output));
    }
    throw Lost{"hang", "",
               fmt::format("there was no answer within {:g} s (see --{}timeout){}", limit.count(),
                           is_open_ ? "" : "warm-", output)};
  }
  process_->board().take();  // That step is over.
  collect_filed(*process_);
  protocol::Response response = protocol::decode_response(*line);
  if (const auto* refusal = std::get_if<protocol::Refusal>(&response)) throw_refusal(*refusal);
  return response;
}

template <typename Call>
auto Worker::despite_kills(const Call& call) {
  for (int kills = 1;; ++kills) {
    try {
      return call();
    } catch (const Lost& lost) {
      if (!lost.was_killed) throw;
      ++*kills_;
      if (kills == kMostKills) throw;
    }
  }
}

void Worker::open() {
  if (process_ && is_open_) return;
  is_open_ = false;
  if (!process_) {
    process_ = std::make_unique<Process>(installation_.worker);
    may_be_damaged_ = false;
  }
  try {
    catalog_ = std::get<protocol::Catalog>(
        exchange(protocol::Open{setup_, installation_.modules.string(), wanted_, counts_blocks_}));
  } catch (...) {
    if (!outlives_refusals_) process_.reset();
    throw;
  }
  is_open_ = true;
}

protocol::Response Worker::ask(const protocol::Request& request) {
  try {
    return despite_kills([&] {
      catalog();
      return exchange(request);
    });
  } catch (const Lost& lost) {
    throw Unavailable("outside any case, " + lost.message);
  }
}

void Worker::switch_to(Setup setup) {
  if (setup != setup_) {
    if (is_open_ && (is_python_target(setup_.target) || is_python_target(setup.target)))
      process_.reset();
    is_open_ = false;
    warmed_.clear();
    idle_ops_.clear();
  }
  setup_ = std::move(setup);
}

const protocol::Catalog& Worker::catalog() {
  try {
    despite_kills([&] { open(); });
  } catch (const Lost& lost) {
    throw Unavailable("while loading the target, " + lost.message);
  }
  return catalog_;
}

DeviceRecord Worker::device() {
  const protocol::Catalog& known = catalog();
  DeviceRecord device{setup_.device, known.product, known.runtime, known.wave_size,
                      known.filling_bits};
  if (!gpu().empty()) device.gpus = {gpu()};
  return device;
}

std::string Worker::gpu() {
  const protocol::Catalog& known = catalog();
  if (known.bus_address.empty()) return {};
  return fmt::format("{} ({}, {}) on {}", setup_.device, known.product, known.bus_address,
                     host_name());
}

Build Worker::build() {
  return identified(std::get<Build>(ask(protocol::Describe{})));
}

Case Worker::resolve(const protocol::Source& source) {
  return std::get<Case>(ask(protocol::Resolve{source}));
}

std::vector<Move> Worker::moves(const Case& subject) {
  return std::get<std::vector<Move>>(ask(protocol::Shrink{subject}));
}

std::string Worker::python_script(const Case& subject, const Verdict& verdict) {
  return std::get<std::string>(ask(protocol::Emit{subject, verdict}));
}

Evidence Worker::evidence(const Case& subject, const Verdict& verdict,
                          const std::filesystem::path& file) {
  const Gate::Turn turn = take_turn(subject, {});
  const auto witness = [&](bool calls_target) {
    return std::get<Evidence>(
        ask(protocol::Witness{subject, verdict, file.string(), calls_target}));
  };
  if (kind_named(verdict.kind).repeats_cheaply()) {
    try {
      Evidence evidence = witness(true);
      may_be_damaged_ = true;
      return evidence;
    } catch (const Unavailable&) {
      process_.reset();
    }
  }
  try {
    return witness(false);
  } catch (const Unavailable& reason) {
    return {.note = reason.what()};
  }
}

std::optional<Seconds> Worker::warm(const std::string& op) {
  if (!warmed_.contains(op)) warmed_.emplace(op, time_warming(op));
  return warmed_.at(op);
}

std::optional<Seconds> Worker::time_warming(const std::string& op) {
  if (!catalog().needs_warming) return Seconds(0);
  const Seconds before = spent_ - kWaitSlice;  // The last slice is not counted.
  try {
    const protocol::Response response = despite_kills([&] {
      catalog();
      return exchange(protocol::Warm{op});
    });
    const auto& checked = std::get<protocol::Checked>(response);
    if (checked.launched_nothing) idle_ops_.insert(op);
    if (!checked.healthy) process_.reset();
  } catch (const Lost& lost) {
    if (lost.kind == "hang") return std::nullopt;  // A crash is for the cases to find.
  }
  return spent_ - before;
}

SearchResult Worker::search(const std::string& op, std::uint64_t seed, Tier tier) {
  warm(op);
  const Gate::Turn turn = take_turn(Case{}, {});
  last_probed_.reset();
  // Filing takes as long as a probe, so it waits until a process has been lost without.
  for (protocol::Seek seek{op, seed, tier != Tier::quick};; seek.files_probes = true) {
    try {
      auto result = std::get<SearchResult>(despite_kills([&] {
        if (stop_requested()) throw Abandoned();
        catalog();
        return exchange(seek);
      }));
      if (result.probes == 0) process_.reset();  // It may have left the device unusable.
      return result;
    } catch (const Lost& lost) {
      if (!seek.files_probes) continue;
      SearchResult result{.gap = fmt::format("a {} in a probe ended the search", lost.kind)};
      if (last_probed_) result.tokens = {encode_token({*last_probed_})};
      return result;
    }
  }
}

void Worker::allow_for(Seconds warming) {
  timeout_ += 2 * std::chrono::floor<std::chrono::seconds>(std::min(warming, warm_timeout_));
}

Gate::Turn Worker::take_turn(const protocol::Source& source, const std::function<bool()>& give_up) {
  Gate::Need need;
  const Strength strength = protocol::strength_of(source);
  if (strength == Strength::full || (strength == Strength::sampled && !gpu().empty())) {
    need.share = kRoomForTemporaries * std::get<double>(ask(protocol::Weigh{source})) /
                 std::max(kReservableShare * catalog().free_bytes, 1.0);
  }
  need.alone = strength == Strength::timed && times_alone_ && !catalog().models_cost;
  if (gate_ == nullptr) gate_ = &Gate::of(setup_.device);
  return {*gate_, need, [&] { return stop_requested() || (give_up && give_up()); }};
}

protocol::Checked Worker::last_answer(std::span<const protocol::Source> sources,
                                      const std::vector<std::string>& properties,
                                      const std::function<bool()>& give_up) {
  const Gate::Turn turn = take_turn(sources.front(), give_up);
  bool is_first_try = true;
  const auto request = [&] {
    // A case that has lost its worker goes on alone, so that the next loss is its own too.
    const auto asked =
        std::exchange(is_first_try, false) ? sources : sources.subspan(answers_.size(), 1);
    return protocol::Check{{asked.begin(), asked.end()}, properties, variants_};
  };
  const auto attempt = [&] {
    return await_verdict(request, properties.empty() ? "launch" : properties.front(), give_up);
  };
  // An earlier case's stray write may have damaged the process, and that finding is already made.
  was_suspect_ = process_ && may_be_damaged_;
  protocol::Checked checked = attempt();
  if (was_suspect_ && checked.verdict.kind == "crash") {
    was_suspect_ = false;
    checked = attempt();
  }
  may_be_damaged_ |=
      checked.verdict.outcome == Outcome::failed && checked.verdict.is(FindingKind::kMayCorrupt);
  return checked;
}

Worker::Answers Worker::check_some(std::span<const protocol::Source> sources,
                                   const std::vector<std::string>& properties,
                                   const std::function<bool()>& give_up) {
  std::exception_ptr error;
  try {
    answers_.push_back(last_answer(sources, properties, give_up));
  } catch (...) {
    error = std::current_exception();
  }
  for (std::size_t i = 0; i < answers_.size(); ++i) {
    protocol::Checked& checked = answers_[i];
    const Strength strength = protocol::strength_of(sources[i]);
    if (checked.traits == 0) checked.traits = trait_bit("strength", name_of(strength));
    // Allocators keep what they are given back, which the next full case counts on.
    if (strength == Strength::full) process_.reset();
    for (PassCost& cost : checked.verdict.costs) {
      if (!times_alone_ && !cost.modelled) cost.rounds.clear();
    }
  }
  return {std::exchange(answers_, {}), error};
}

protocol::Checked Worker::check(const protocol::Source& source,
                                const std::vector<std::string>& properties,
                                protocol::Variants variants) {
  variants_ = variants;
  Answers answers = check_some({&source, 1}, properties, {});
  variants_ = protocol::Variants::any;
  if (answers.error) std::rethrow_exception(answers.error);
  return std::move(answers.checked.front());
}

Verdict Worker::check_conventionally(const std::string& op) {
  return await_verdict([&] { return protocol::CheckConventionally{op}; }, "launch", {}).verdict;
}

protocol::Checked Worker::await_verdict(const std::function<protocol::Request()>& request,
                                        const std::string& blamed,
                                        const std::function<bool()>& give_up) {
  const auto attempt = [&] {
    if (stop_requested()) throw Abandoned();
    catalog();
    process_->forget_output();
    return std::get<protocol::Checked>(exchange(request(), give_up));
  };
  try {
    protocol::Checked checked = despite_kills(attempt);
    if (!checked.healthy) process_.reset();
    return checked;
  } catch (const Lost& lost) {
    // With no property under way, it was the last call's damage.
    if (step_.property.empty()) step_.property = blamed;
    return {{Outcome::failed,
             {{step_.property, Outcome::failed}},
             step_.property,
             step_.pass,
             lost.kind,
             lost.site,
             lost.message}};
  }
}

}  // namespace wavecheck
