#include "harness/check/execution.hpp"

#include <fmt/format.h>

#include <cctype>

#include "harness/base/hash.hpp"
#include "harness/base/names.hpp"
#include "harness/base/text.hpp"

namespace wavecheck {
namespace {

using Role = TensorView::Role;

/// The gaps of an input hold NaN first, which spoils even a product with 0, and then a finite
/// value, which a copy of the gap into a result cannot pass off as untouched.
std::byte gap_poison(Round round) {
  return round == Round::first ? std::byte{0xff} : std::byte{0x7a};
}

/// A full case that does not fit is skipped before it takes the machine's memory.
void require_room(const Device& device, double needed) {
  constexpr double kUsableShare = 0.9;
  if (needed > kUsableShare * static_cast<double>(device.free_bytes())) {
    throw Unavailable(fmt::format("it needs {:.1f} GB of memory, and less is free", needed / 1e9));
  }
}

/// Whether a kernel could go astray by right if the inputs held other values.
bool needs_its_values(const Signature& signature, const Case& subject) {
  return subject.values == ValueMode::repeated ||
         std::ranges::any_of(subject.tensors, [&](const TensorSpec& tensor) {
           return signature.tensor(tensor.name).range &&
                  element_count(tensor.shape) * size_of(tensor.dtype) > kOnDemandBytes / 4;
         });
}

/// A GPU cannot run a sample of the blocks. It holds the whole case if it has room for that.
bool is_to_be_held(const Device& device, const Signature& signature, const Case& subject,
                   Pass pass) {
  if (subject.strength != Strength::sampled || device.info().runs_samples ||
      device.info().shares_host_memory)
    return false;
  constexpr double kWithTemporaries = 1.5;
  return needs_its_values(signature, subject) ||
         kWithTemporaries * bytes_needed(signature, subject, pass) <=
             static_cast<double>(device.free_bytes());
}

Conditions conditions_for(const Bench& bench, const Case& subject, Round round, Scrutiny scrutiny,
                          bool is_held) {
  Conditions conditions{.limits = bench.setup.limits,
                        .runtime = bench.setup.runtime,
                        .schedule_seed = subject.schedule_seed,
                        .sampled = subject.strength == Strength::sampled && !is_held,
                        .scrutiny = scrutiny,
                        .racy_kernels = bench.setup.racy_kernels,
                        .concurrent = round == Round::second};
  if (round == Round::second) conditions.schedule_seed = mix(subject.schedule_seed, 1);
  if (subject.is_large() && !conditions.sampled) conditions.scrutiny = Scrutiny::light;
  if (bench.conventional) conditions.scrutiny = Scrutiny::none;
  return conditions;
}

using Bytes = std::map<std::string, std::vector<std::byte>>;

/// Gives each floating input, gaps and all, the contents that `given` has for it, or else zeros.
/// Returns what they held.
Bytes exchange_floating_inputs(const DeviceTensors& inputs, Bytes given) {
  Bytes held;
  for (const auto& [name, input] : inputs) {
    if (!is_floating(input.dtype)) continue;
    const std::size_t size = span_of(input.shape, input.strides) * size_of(input.dtype);
    held[name].resize(size);
    given[name].resize(size);
    input.buffer->read(input.byte_offset, held[name]);
    input.buffer->write(input.byte_offset, given[name]);
  }
  return held;
}

/// An exception's text names its cause once the sizes in it are gone.
std::string without_numbers(std::string text) {
  std::erase_if(text, [](char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; });
  return first_line(text);
}

}  // namespace

double bytes_needed(const Signature& signature, const Case& subject, Pass pass) {
  double needed = 0;
  const auto add = [&](std::int64_t elements, DType dtype) {
    needed += static_cast<double>(elements) * static_cast<double>(size_of(dtype));
  };
  for (const TensorSpec& tensor : subject.tensors) {
    if (!signature.is_given(tensor.name, pass)) continue;
    add(span_of(tensor.shape, strides_of(tensor.layout, tensor.shape)), tensor.dtype);
  }
  for (const ResultParameter& result : signature.results_of(pass)) {
    if ((pass == Pass::forward && !result.of.empty()) || !result.is_in(subject)) continue;
    add(element_count(evaluate(result.shape, subject)), dtype_of(result.type, subject));
  }
  return needed;
}

std::byte result_poison(Round round) {
  return round == Round::first ? std::byte{0xfe} : std::byte{0x7b};
}

Execution::Execution(const Bench& bench, const Signature& signature, const Case& subject,
                     const HostTensors& inputs, Pass pass, Round round, Scrutiny scrutiny,
                     Supply supply)
    : bench_(bench),
      signature_(signature),
      subject_(subject),
      inputs_(inputs),
      supply_(std::move(supply)),
      pass_(pass),
      round_(round),
      scrutiny_(scrutiny),
      is_held_(is_to_be_held(bench.device, signature, subject, pass)),
      conditions_(conditions_for(bench, subject, round, scrutiny, is_held_)) {
  if (subject.is_large() && !conditions_.sampled)
    require_room(bench.device, bytes_needed(signature, subject, pass));
  place_inputs();
}

void Execution::place_inputs() {
  bench_.device.begin(conditions_);
  for (const TensorSpec& tensor : subject_.tensors) {
    const TensorParameter& parameter = signature_.tensor(tensor.name);
    if (!signature_.is_given(tensor.name, pass_)) continue;
    const Integers strides = strides_of(tensor.layout, tensor.shape);
    const bool is_consumed = !parameter.gradient_of.empty() &&
                             bench_.target.operators().at(subject_.op).consumes_gradient;
    const Placement::Plan plan{
        .name = tensor.name,
        .dtype = tensor.dtype,
        .shape = tensor.shape,
        .strides = strides,
        .offset = tensor.layout.offset,
        .poison = bench_.conventional ? std::byte{0} : gap_poison(round_),
        .role = signature_.overwrites(tensor.name) || is_consumed ? Role::kInPlace : Role::kInput,
        .sampled = conditions_.sampled,
        .watched = !bench_.conventional,
        .held = is_held_};
    Contents contents;
    if (!subject_.is_streamed()) {
      contents = contents_of(inputs_.at(tensor.name), strides);
    } else {
      contents =
          supply_ ? supply_(tensor, is_held_) : contents_of({subject_, parameter}, tensor.dtype);
    }
    arguments_[tensor.name] =
        placements_.emplace_back(bench_.device, plan, std::move(contents)).tensor();
  }
}

Reply Execution::call_as_declared(bool against_fakes) {
  const Support& support = bench_.target.operators().at(subject_.op);
  if (support.flushes_subnormals && subject_.values == ValueMode::wide)
    throw Unsupported("the target flushes subnormals, which wide values have");
  void* stream = bench_.conventional || support.default_stream ? nullptr : bench_.device.stream();
  const auto call = [&] {
    // Work on the null stream must come after what the device has queued, and before what follows.
    const auto wait = [&](Device* device) {
      if (support.default_stream) device->synchronize();
    };
    wait(&bench_.device);
    const std::unique_ptr<Device, decltype(wait)> waits_again(&bench_.device, wait);
    return bench_.target.call({subject_, pass_, arguments_, *this, stream, &signature_,
                               result_poison(round_), against_fakes, is_held_});
  };
  if (support.sees_updates && subject_.strength == Strength::ordinary &&
      !bench_.device.is_capturing()) {
    const auto own = exchange_floating_inputs(arguments_, {});
    if (const Reply first = call(); first.status != 0) return first;
    bench_.device.synchronize();
    exchange_floating_inputs(arguments_, own);
  }
  return call();
}

int Execution::start(bool against_fakes) {
  next_placement_ = arguments_.size();
  try {
    reply_ = {};
    reply_ = call_as_declared(against_fakes);
    return reply_.status;
  } catch (const WrongTarget&) {
    throw;
  } catch (const Failure&) {
    bench_.device.finish(0);
    throw;
  } catch (const Unavailable&) {
    bench_.device.finish(0);  // Queued work must end before its memory is freed.
    throw;
  } catch (const std::exception& error) {
    try {
      bench_.device.finish(0);
    } catch (const Failure& failure) {
      if (failure.site() != "unreported") throw;
      // The host code did report the refusal, which is all that the device cannot know.
      const std::string text = failure.what();
      const std::size_t reason = text.find(':');
      throw Failure(failure.kind(), "raised",
                    fmt::format("the device refused a launch{}; the target raised: {}",
                                text.substr(reason, text.rfind(';') - reason), error.what()));
    }
    throw Failure("exception", without_numbers(error.what()),
                  fmt::format("the target raised: {}", error.what()));
  }
}

Execution& Execution::call() {
  bench_.device.begin(conditions_);
  try {
    launches_ = bench_.device.finish(start());
  } catch (const Unsupported&) {
    throw;
  } catch (const Unavailable&) {
    // The target's own tensors may not have fitted. Its launches can still be checked.
    if (!is_held_ || needs_its_values(signature_, subject_)) throw;
    is_held_ = false;
    conditions_ = conditions_for(bench_, subject_, round_, scrutiny_, is_held_);
    arguments_.clear();
    placements_.clear();
    place_inputs();
    return call();
  }
  return *this;
}

bool Execution::call_against_fakes() {
  bench_.device.begin(conditions_);
  bench_.device.finish(start(/*against_fakes=*/true));
  return reply_.met_fakes;
}

Cost Execution::measure() {
  bench_.device.begin(conditions_);
  return bench_.device.measure([this] { return start(); });
}

void Execution::capture() {
  reply_ = {};
  next_placement_ = arguments_.size();
  bench_.device.begin(conditions_);
  graph_ = bench_.device.capture([this] { return (reply_ = call_as_declared(false)).status; });
}

Execution& Execution::replay() {
  downloaded_.clear();
  for (const Placement& placement : placements_) placement.refill();
  bench_.device.begin(conditions_);
  launches_ = bench_.device.finish(graph_());
  return *this;
}

std::optional<std::string> Execution::call_for_refusal() {
  try {
    call();
    return std::nullopt;
  } catch (const Failure& failure) {
    if (failure.kind() != "exception") throw;
    for (std::size_t i = 0; i < arguments_.size(); ++i)
      placements_[i].verify(/*even_if_writable=*/true);
    return failure.what();
  }
}

DeviceTensor Execution::allocate(const std::string& name, DType dtype, const Integers& shape,
                                 const Integers& strides) {
  return place_unset(name, dtype, shape, strides, Role::kOutput);
}

DeviceTensor Execution::allocate_workspace(std::size_t bytes) {
  return place_unset("workspace", DType::u8, {static_cast<std::int64_t>(bytes)}, {1},
                     Role::kScratch);
}

DeviceTensor Execution::place_unset(const std::string& name, DType dtype, const Integers& shape,
                                    const Integers& strides, Role role) {
  const auto is_negative = [](std::int64_t number) { return number < 0; };
  if (std::ranges::any_of(shape, is_negative) || std::ranges::any_of(strides, is_negative)) {
    throw std::invalid_argument(fmt::format("cannot allocate {} with shape {} and strides {}", name,
                                            list_text(shape), list_text(strides)));
  }
  // Filling new memory would take far longer than the kernel that is being timed.
  if (next_placement_ < placements_.size()) {
    const DeviceTensor& used = placements_[next_placement_++].tensor();
    if (used.dtype == dtype && used.shape == shape && used.strides == strides) return used;
  }
  const Placement::Plan plan{.name = name,
                             .dtype = dtype,
                             .shape = shape,
                             .strides = strides,
                             .poison = bench_.conventional ? std::byte{0} : result_poison(round_),
                             .role = role,
                             .sampled = conditions_.sampled,
                             .watched = !bench_.conventional,
                             .held = is_held_};
  next_placement_ = placements_.size() + 1;
  return placements_.emplace_back(bench_.device, plan, Contents{}).tensor();
}

const ResultForm* Execution::declared_form(const ResultParameter& parameter) const {
  const auto& forms = bench_.target.operators().at(subject_.op).forms;
  const auto declared = forms.find(parameter.name);
  if (declared == forms.end() || declared->second == parameter.form) return nullptr;
  return &find_named(parameter.other_forms, "form of " + parameter.name, declared->second);
}

const DeviceTensor& Execution::result(const ResultParameter& parameter) const {
  const std::string& name = parameter.name;
  const auto found = reply_.results.find(name);
  if (found == reply_.results.end()) throw Failure("shape", name, "the target returned no " + name);
  const DeviceTensor& result = found->second;
  const ResultForm* form = declared_form(parameter);
  const Integers shape = evaluate(form != nullptr ? form->shape : parameter.shape, subject_);
  if (parameter.least_shape) {
    const Integers least = evaluate(*parameter.least_shape, subject_);
    if (!std::ranges::equal(least, result.shape, std::less_equal{}) ||
        !std::ranges::equal(result.shape, shape, std::less_equal{})) {
      throw Failure("shape", name,
                    fmt::format("{} has shape {}, expected from {} to {}", name,
                                list_text(result.shape), list_text(least), list_text(shape)));
    }
  } else if (result.shape != shape) {
    const std::string& declared = form != nullptr ? form->name : parameter.form;
    throw Failure(
        "shape", name,
        fmt::format("{} has shape {}, expected {}{}", name, list_text(result.shape),
                    list_text(shape),
                    declared.empty() ? "" : ", as the target declares the " + declared + " form"));
  }
  if (const DType dtype = dtype_of(parameter.type, subject_); result.dtype != dtype) {
    throw Failure(
        "dtype", name,
        fmt::format("{} is {}, expected {}", name, name_of(result.dtype), name_of(dtype)));
  }
  for (const auto& [input, argument] : arguments_) {
    const bool is_its_place = pass_ == Pass::forward && input == parameter.of;
    const bool shares = result.buffer == argument.buffer;
    if (element_count(result.shape) == 0 || shares == is_its_place ||
        (is_its_place ? parameter.may_be_new : parameter.may_be_view || pass_ == Pass::backward))
      continue;
    throw Failure("aliasing", name,
                  fmt::format("{} must be {}, but is {}", name,
                              shares ? "a new tensor" : input + ", overwritten",
                              shares ? input + " itself" : "a new tensor"));
  }
  return result;
}

const HostTensor& Execution::values(const ResultParameter& parameter) {
  const auto found = downloaded_.find(parameter.name);
  if (found != downloaded_.end()) return found->second;
  HostTensor tensor = download(result(parameter));
  if (const ResultForm* form = declared_form(parameter)) {
    tensor = tensor.gathered(form->places(subject_), evaluate(parameter.shape, subject_));
  }
  return downloaded_.emplace(parameter.name, std::move(tensor)).first->second;
}

void Execution::verify_untouched() const {
  for (const Placement& placement : placements_) placement.verify();
  if (reply_.verify) reply_.verify();
}

}  // namespace wavecheck
