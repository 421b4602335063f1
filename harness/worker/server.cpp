#include "harness/worker/server.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"
#include "harness/case/target_name.hpp"
#include "harness/case/token.hpp"
#include "harness/case/verdict.hpp"
#include "harness/check/demands.hpp"
#include "harness/check/evidence/gather.hpp"
#include "harness/check/properties/conventional.hpp"
#include "harness/check/properties/property.hpp"
#include "harness/devices/catalog.hpp"
#include "harness/generate/generator.hpp"
#include "harness/generate/oversized.hpp"
#include "harness/generate/shrink.hpp"
#include "harness/search/probe.hpp"
#include "harness/search/search.hpp"
#include "harness/targets/module_target.hpp"
#include "harness/worker/provenance.hpp"
#include "harness/worker/python/python_target.hpp"
#include "harness/worker/warm.hpp"
#include "references/references.hpp"

namespace wavecheck {

using protocol::Refusal;

namespace {

/// A property's time goes with the elements that it holds, or makes and checks.
std::uint32_t weight_of(const Signature& signature, const Case& subject, const Device& device) {
  constexpr std::int64_t kElementsPerTimeout = 1 << 18;
  constexpr std::int64_t kFullWeight = 100;
  constexpr std::int64_t kTimedWeight = 10;  // Several large cases, which may wait for their turn.
  if (subject.strength == Strength::full) return kFullWeight;
  // A GPU runs every block of a sampled case, in turns with the other workers.
  if (subject.strength == Strength::sampled)
    return device.info().runs_samples ? 1 : 4 + (subject.largest_count() >> 31);
  const std::int64_t size = std::max(
      {subject.largest_count(), work_of(signature, subject), largest_result(signature, subject)});
  constexpr std::int64_t kMostWeight = 1 << 24;
  return (subject.strength == Strength::timed ? kTimedWeight : 1) +
         std::min(size / kElementsPerTimeout, kMostWeight);
}

/// The type variable, or the dtype, that the target's declaration ranges over.
const std::string& declared_type(const Support& support, const Signature& signature) {
  static const std::string usual = "T";
  const bool names_it =
      !support.dtypes && support.is_own && contains(names_of(signature.types), usual);
  return names_it ? usual : signature.tensors.front().type;
}

/// The dtypes that the target itself names, in its support or in an operator of its own. The floor
/// holds it to them.
std::vector<std::string> declared_dtypes(const Support& support, const Signature& signature) {
  if (!support.dtypes && !support.is_own) return {};
  const auto variable =
      std::ranges::find(signature.types, declared_type(support, signature), &TypeVariable::name);
  if (variable == signature.types.end()) return {};
  std::vector<std::string> names;
  for (const DType dtype : variable->choices) {
    if (supports(support, dtype)) names.emplace_back(name_of(dtype));
  }
  return names;
}

/// The one of those that the case is in, if that is not its main tensor's. Otherwise empty.
std::string declared_dtype_apart(const Support& support, const Signature& signature,
                                 const Case& subject) {
  const DType dtype = dtype_of(declared_type(support, signature), subject);
  return dtype == subject.tensors.front().dtype ? "" : std::string(name_of(dtype));
}

/// The emulator's own limit is no fault of the target's. The kind stays, for waivers and the floor.
void withdraw_failure(Verdict& verdict) {
  verdict.properties.erase(verdict.property);
  verdict.outcome = verdict.properties.empty() ? Outcome::skipped : Outcome::inconclusive;
  // The thread would make each case's reason another.
  verdict.message = verdict.message.substr(0, verdict.message.rfind(", block ("));
  verdict.left_out.push_back(verdict.property);
  verdict.left_out_because = verdict.message;
}

/// The supervisor empties the file before each Check, and quotes it after a crash.
bool has_printed() {
  struct stat output{};
  return fstat(STDERR_FILENO, &output) != 0 || output.st_size > 0;
}

}  // namespace

void Server::serve(const protocol::Request& request) {
  try {
    send_(std::visit([this](const auto& held) { return this->answer(held); }, request));
  } catch (const UsageError& error) {
    send_(Refusal{Refusal::Cause::usage, error.what()});
  } catch (const Unavailable& error) {
    send_(Refusal{Refusal::Cause::unavailable, error.what()});
  } catch (const std::exception& error) {
    send_(Refusal{Refusal::Cause::internal,
                  first_line(error.what())});  // libtorch adds a stack trace.
  }
}

void Server::load(const protocol::Open& open) {
  const std::string& target = open.setup.target;
  const bool in_python = is_python_target(target);
  if (open.setup.device.empty()) {
    if (in_python) python::register_package_operators(open.wanted);
    return;
  }
  // The device comes first: its library is the runtime that the target's kernels register with.
  const DeviceName name = parse_device(open.setup.device);
  if (!device_) device_ = open_device(name, open.modules);
  if (open.counts_blocks && counting_ == nullptr) {
    counting_ = &dynamic_cast<BlockCounting&>(*device_);
    counting_->start_counting();
  }
  recording_ = dynamic_cast<LaunchRecording*>(device_.get());
  modules_ = open.modules;
  may_run_triton_ = in_python && name.backend == "emu";
  bench_.reset();
  const auto announce = [this] { board_.post({1, StepBoard::kWarming}); };
  if (in_python) {
    target_ =
        python::load_python_target(target, *device_, name, open.modules, open.wanted, announce);
  } else {
    announce();
    target_ = load_module_target(module_file(target, open.modules, device_->info().flavor));
  }
  bench_.emplace(Bench{*device_, *target_, open.setup});
}

protocol::Response Server::answer(const protocol::Open& open) {
  load(open);
  const bool in_python = is_python_target(open.setup.target);
  protocol::Catalog catalog{{}, {}, libtorch_version()};
  for (const Operator& op : operators()) {
    catalog.operators.push_back({.name = op.signature.name,
                                 .summary = op.signature.summary,
                                 .streams = op.signature.streams,
                                 .has_own_cases = op.specialise != nullptr,
                                 .tensors = names_of(op.signature.tensors),
                                 .dims = names_of(op.signature.dims),
                                 .attributes = names_of(op.signature.attributes)});
    if (op.signature.has_sampled_cases && !op.specialise)
      catalog.operators.back().long_axes = long_axis_count(op.signature);
    for (const Property& property : properties()) {
      const bool lacks_fakes = property.needs == Property::Needs::fakes && !in_python;
      if (property.is_for(op) && !lacks_fakes)
        catalog.operators.back().properties.push_back(property.name);
    }
  }
  for (const Property& property : properties()) {
    catalog.properties.push_back(
        {property.name, property.summary, {}, property.needs == Property::Needs::timing});
  }
  if (!target_) return catalog;

  for (const auto& [name, support] : target_->operators()) {
    const Signature& signature = operator_named(name).signature;
    check_declarations(operator_named(name), support);
    protocol::Entry& entry = find_named(catalog.operators, "operator", name);
    entry.dtypes = declared_dtypes(support, signature);
    entry.owes_gradient = support.owes_gradient && !signature.gradients.empty();
    catalog.implemented.push_back(name);
  }
  const DeviceInfo& info = device_->info();
  catalog.product = info.product;
  catalog.runtime = info.runtime;
  catalog.wave_size = info.wave_size;
  catalog.runs_samples = info.runs_samples;
  catalog.filling_bits = info.filling_bits;
  catalog.needs_warming = target_->compiles();
  catalog.models_cost = info.models_cost;
  catalog.bus_address = info.bus_address;
  catalog.free_bytes = static_cast<double>(device_->free_bytes());
  return catalog;
}

const Operator& Server::operator_for(const std::string& name, const std::string& literal) {
  const Operator& op = operator_named(name);
  if (!op.specialise) {
    if (!literal.empty()) throw UsageError(fmt::format("a case of {} has no \"literal\"", name));
    return op;
  }
  if (!specialised_ || specialised_->signature.name != name || literal_ != literal) {
    specialised_ = op.specialise(literal);
    literal_ = literal;
  }
  return *specialised_;
}

Case Server::case_for(const protocol::Source& source) {
  const Seed* seed = std::get_if<Seed>(&source);
  Case subject = seed != nullptr ? Case{seed->op, {}, {}, {}, {}} : std::get<Case>(source);
  if (const auto& draw = operator_named(subject.op).draw_literal; draw && seed != nullptr)
    subject.literal = draw(seed->bits);
  const Signature& signature = operator_for(subject.op, subject.literal).signature;
  const bool is_implemented = target_ && target_->operators().contains(subject.op);
  const Support* support = is_implemented ? &target_->operators().at(subject.op) : nullptr;
  if (seed != nullptr) return case_from(*seed, signature, support, std::move(subject.literal));
  subject = admit(signature, std::move(subject));
  return is_implemented ? adapted_to(*support, signature, std::move(subject)) : subject;
}

protocol::Response Server::answer(const protocol::Resolve& resolve) {
  return case_for(resolve.source);
}

const Operator& Server::implemented(const std::string& name, const std::string& literal) {
  if (!target_ || !target_->operators().contains(name)) {
    throw Unavailable("the target does not implement " + name);
  }
  return operator_for(name, literal);
}

bool Server::launches_kernels(const Operator& op) {
  const auto [known, is_new] = launches_.try_emplace(op.signature.name);
  if (is_new) known->second = warm(bench_.value(), op);
  return known->second;
}

protocol::Response Server::answer(const protocol::Check& check) {
  const auto end = std::chrono::steady_clock::now() + protocol::kCheckingTime;
  for (std::size_t next = 0;;) {
    protocol::Checked checked = check_one(check.sources.at(next++), check);
    if (next == check.sources.size() || checked.verdict.outcome == Outcome::failed ||
        !checked.healthy || has_printed() || std::chrono::steady_clock::now() >= end)
      return checked;
    board_.post({1, StepBoard::kNoProperty});
    file_(std::move(checked));
  }
}

protocol::Checked Server::check_one(const protocol::Source& source, const protocol::Check& check) {
  Case subject;
  try {
    subject = case_for(source);
  } catch (const Unsupported& reason) {  // An operator's own source may have nothing for a seed.
    return protocol::Checked{{.message = reason.what()}};
  }
  const Operator& op = implemented(subject.op, subject.literal);
  if (const Seed* seed = std::get_if<Seed>(&source);
      seed != nullptr && (outgrows_its_limits(*seed, subject, op.signature) ||
                          has_outsize_result(op.signature, *seed, subject))) {
    protocol::Checked declined{{.message = subject.is_streamed()
                                               ? "the case is past the `most` of a dimension"
                                               : "a result is too large for this tier"}};
    declined.stand_in =
        stand_in_for(*seed, subject, op.signature, target_->operators().at(subject.op));
    return declined;
  }
  // Host code would work on all of a sampled tensor, of which only a kernel's share is filled.
  if (subject.strength == Strength::sampled && device_->info().runs_samples &&
      target_->compiles() && !launches_kernels(op)) {
    return protocol::Checked{
        {.message = "a sampled case tests launches, and the target makes none"}};
  }
  const std::int64_t weight = weight_of(op.signature, subject, *device_);
  StepBoard::Step step;
  Bench bench = bench_.value();
  bench.on_reference = [&](bool is_running) {
    constexpr std::int64_t kReferenceWeight = 20;
    step.weight = std::min<std::int64_t>(weight * (is_running ? kReferenceWeight : 1), UINT32_MAX);
    board_.post(step);
  };
  const auto announce = [&](const std::string& property, Pass pass) {
    step.property = &find_named(properties(), "property", property) - properties().data();
    step.pass = pass;
    bench.on_reference(false);
  };
  if (counting_ != nullptr) counting_->forget_reached();  // Warming up checks nothing.
  if (recording_ != nullptr) recording_->take_launched_kernels();
  const bool is_limited = may_run_triton_ && check.variants != protocol::Variants::any;
  const bool keeps_to_known = check.variants == protocol::Variants::known;
  if (is_limited) python::limit_variants(!keeps_to_known, keeps_to_known);
  Verdict verdict = check_case(bench, op, subject, check.properties, announce);
  if (is_limited && python::limit_variants(false, false))
    return {.verdict = {}, .healthy = device_->healthy(), .needs_variant = true};
  if (verdict.kind == kBeyondEmulatorKind) withdraw_failure(verdict);
  if (may_run_triton_ && verdict.outcome == Outcome::failed)
    verdict.message += python::tuned_configs();
  protocol::Checked checked{.verdict = {},
                            .traits = traits_of(op.signature, subject, verdict.most_blocks),
                            .healthy = device_->healthy(),
                            .blocks = block_news(subject, verdict)};
  checked.kernels = kernel_news();
  const Support& support = target_->operators().at(subject.op);
  if (supports(support, subject.tensors.front().dtype) && fits_demands(support, subject)) {
    checked.work = largest_result(op.signature, subject) > 0 ? work_of(op.signature, subject) : 0;
    checked.dtype = declared_dtype_apart(support, op.signature, subject);
  }
  if (const Seed* seed = std::get_if<Seed>(&source);
      seed != nullptr && verdict.outcome == Outcome::skipped)
    checked.stand_in = stand_in_for(*seed, subject, op.signature, support);
  // Only an emulated device sees every launch.
  const auto* emulated = dynamic_cast<const BlockCounting*>(device_.get());
  checked.launched_nothing = checked.work > 0 && verdict.most_blocks == 0 && was_called(verdict) &&
                             emulated != nullptr && emulated->has_kernels();
  checked.verdict = std::move(verdict);
  return checked;
}

BlockNews Server::block_news(const Case& subject, const Verdict& verdict) {
  if (counting_ == nullptr) return {};
  if (subject.strength == Strength::timed || verdict.outcome == Outcome::skipped)
    counting_->forget_reached();
  return counting_->take_news();
}

KernelNews Server::kernel_news() {
  if (recording_ == nullptr) return {};
  const std::set<std::string> loaded = recording_->take_loaded_kernels();
  KernelNews news{{loaded.begin(), loaded.end()}};
  for (const std::string& name : recording_->take_launched_kernels()) {
    if (told_launched_.insert(name).second) news.launched.push_back(name);
  }
  return news;
}

protocol::Response Server::answer(const protocol::Seek& seek) {
  struct Faulted {
    Case subject;
  };
  const Operator& op = implemented(seek.op);
  if (recording_ == nullptr) return SearchResult{.gap = "the device does not tell its launches"};
  StepBoard::Step step;
  step.property = &find_named(properties(), "property", "launch") - properties().data();
  const Probe probe = [&](const Case& subject, Depth depth) {
    if (seek.files_probes) file_(subject);
    step.weight = weight_of(op.signature, subject, *device_);
    board_.post(step);
    Footprint footprint = probe_target(bench_.value(), op.signature, subject, depth);
    if (footprint.ending == Footprint::Ending::failed && !device_->healthy())
      throw Faulted{subject};  // NOLINT(*-exception-baseclass): no handler on the way may take it.
    return footprint;
  };
  try {
    return search_thresholds(op.signature, target_->operators().at(seek.op), probe,
                             {seek.seed, seek.is_long, recording_->is_emulated()});
  } catch (const Faulted& fault) {
    return SearchResult{.tokens = {encode_token({fault.subject})},
                        .gap = "a kernel faulted in a probe, which ended the search"};
  }
}

protocol::Response Server::answer(const protocol::CheckConventionally& check) {
  const Operator& op = implemented(check.op);
  board_.post({1, StepBoard::kConventional});
  protocol::Checked checked{check_conventionally(bench_.value(), op)};
  checked.healthy = device_->healthy();
  return checked;
}

protocol::Response Server::answer(const protocol::Shrink& shrink) {
  const Case& subject = shrink.subject;
  const Signature& signature = operator_for(subject.op, subject.literal).signature;
  std::vector<Move> moves = shrink_moves(signature, subject);
  // A move that the target's demands undo would be taken for ever.
  const Support& support = target_->operators().at(subject.op);
  std::erase_if(moves, [&](const Move& move) {
    return adapted_to(support, signature, move.result) != move.result;
  });
  return moves;
}

protocol::Response Server::answer(const protocol::Warm& request) {
  board_.post({1, StepBoard::kWarming});
  // An operator with a source has no case until one is drawn.
  const bool launches =
      !operator_named(request.op).specialise && launches_kernels(implemented(request.op));
  // It may keep its kernels for larger cases.
  const auto* emulated = dynamic_cast<const BlockCounting*>(device_.get());
  return protocol::Checked{
      .verdict = {},
      .healthy = device_->healthy(),
      .launched_nothing = !launches && (emulated == nullptr || !emulated->has_kernels())};
}

protocol::Response Server::answer(const protocol::Emit& emit) {
  const Case& subject = emit.subject;
  Trial trial(bench_.value(), implemented(subject.op, subject.literal), subject);
  return python::python_script(trial, emit.verdict);
}

protocol::Response Server::answer(const protocol::Weigh& weigh) {
  const Case subject = case_for(weigh.source);
  const Signature& signature = operator_for(subject.op, subject.literal).signature;
  const double forward = bytes_needed(signature, subject, Pass::forward);
  if (!has_backward(signature, subject)) return forward;
  return std::max(forward, bytes_needed(signature, subject, Pass::backward));
}

protocol::Response Server::answer(const protocol::Witness& witness) {
  const Operator& op = implemented(witness.subject.op, witness.subject.literal);
  board_.post({weight_of(op.signature, witness.subject, *device_), StepBoard::kWarming});
  Trial trial(bench_.value(), op, witness.subject);
  return gather_evidence(trial, witness.verdict, witness.file, witness.calls_target);
}

protocol::Response Server::answer(const protocol::Describe& /*describe*/) {
  board_.post({1, StepBoard::kWarming});
  return describe_build(bench_.value().setup, *device_, modules_);
}

}  // namespace wavecheck
