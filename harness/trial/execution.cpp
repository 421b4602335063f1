#include "harness/trial/execution.hpp"

#include <fmt/format.h>

#include <cctype>

#include "harness/case/hash.hpp"
#include "harness/case/names.hpp"

namespace wavecheck {
namespace {

/// The gaps of an input hold NaN first, which spoils even a product with 0, and then a finite
/// value, which a copy of the gap into a result cannot pass off as untouched.
std::byte gap_poison(Round round) {
  return round == Round::first ? std::byte{0xff} : std::byte{0x7a};
}

bool is_given(const TensorParameter& parameter, Pass pass) {
  return pass == Pass::backward || parameter.gradient_of.empty();
}

/// A full case that does not fit is skipped before it takes the machine's memory.
void require_room(const Device& device, const Signature& signature, const Case& subject,
                  Pass pass) {
  double needed = 0;
  const auto add = [&](std::int64_t elements, DType dtype) {
    needed += static_cast<double>(elements) * static_cast<double>(size_of(dtype));
  };
  for (const TensorSpec& tensor : subject.tensors) {
    if (!is_given(signature.tensor(tensor.name), pass)) continue;
    add(span_of(tensor.shape, strides_of(tensor.layout, tensor.shape)), tensor.dtype);
  }
  for (const ResultParameter& result : signature.results_of(pass)) {
    if (pass == Pass::forward && !result.of.empty()) continue;
    add(element_count(evaluate(result.shape, subject)), dtype_of(result.type, subject));
  }
  constexpr double kUsableShare = 0.9;
  if (needed > kUsableShare * static_cast<double>(device.free_bytes())) {
    throw Unavailable(fmt::format("it needs {:.1f} GB of memory, and less is free", needed / 1e9));
  }
}

/// An exception's text names its cause once the sizes in it are gone.
std::string without_numbers(std::string text) {
  std::erase_if(text, [](char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; });
  return text.substr(0, text.find('\n'));
}

}  // namespace

std::byte result_poison(Round round) {
  return round == Round::first ? std::byte{0xfe} : std::byte{0x7b};
}

Execution::Execution(const Bench& bench, const Signature& signature, const Case& subject,
                     const HostTensors& inputs, Pass pass, Round round)
    : device_(bench.device), subject_(subject), round_(round) {
  if (subject.strength == Strength::full) require_room(device_, signature, subject, pass);
  const bool sampled = subject.strength == Strength::sampled;
  const std::uint64_t schedule =
      round == Round::first ? subject.schedule_seed : mix(subject.schedule_seed, 1);
  device_.begin({bench.setup.limits, bench.setup.runtime, schedule, sampled});

  DeviceTensors arguments;
  for (const TensorSpec& tensor : subject.tensors) {
    const TensorParameter& parameter = signature.tensor(tensor.name);
    if (!is_given(parameter, pass)) continue;
    const Integers strides = strides_of(tensor.layout, tensor.shape);
    const Placement::Plan plan{tensor.name,
                               tensor.dtype,
                               tensor.shape,
                               strides,
                               tensor.layout.offset,
                               gap_poison(round),
                               signature.overwrites(tensor.name),
                               sampled};
    Contents contents = subject.is_streamed() ? contents_of({subject, parameter}, tensor.dtype)
                                              : contents_of(inputs.at(tensor.name), strides);
    arguments[tensor.name] = placements_.emplace_back(device_, plan, std::move(contents)).tensor();
  }

  Reply reply;
  try {
    reply = bench.target.call({subject, pass, arguments, *this, device_.stream()});
  } catch (const Unavailable&) {
    device_.finish(0);  // Queued work must end before its memory is freed.
    throw;
  } catch (const std::exception& error) {
    device_.finish(0);
    throw Failure("exception", without_numbers(error.what()),
                  fmt::format("the target raised: {}", error.what()));
  }
  launches_ = device_.finish(reply.status);
  results_ = std::move(reply.results);
}

DeviceTensor Execution::allocate(const std::string& name, DType dtype, const Integers& shape,
                                 const Integers& strides) {
  const auto is_negative = [](std::int64_t number) { return number < 0; };
  if (std::ranges::any_of(shape, is_negative) || std::ranges::any_of(strides, is_negative)) {
    throw std::invalid_argument(fmt::format("cannot allocate {} with shape {} and strides {}", name,
                                            list_text(shape), list_text(strides)));
  }
  const bool sampled = subject_.strength == Strength::sampled;
  const Placement::Plan plan{name, dtype, shape, strides, 0, result_poison(round_), true, sampled};
  return placements_.emplace_back(device_, plan, Contents{}).tensor();
}

const DeviceTensor& Execution::result(const ResultParameter& parameter) const {
  const std::string& name = parameter.name;
  const auto found = results_.find(name);
  if (found == results_.end()) throw Failure("shape", name, "the target returned no " + name);
  const DeviceTensor& result = found->second;
  if (const Integers shape = evaluate(parameter.shape, subject_); result.shape != shape) {
    throw Failure("shape", name,
                  fmt::format("{} has shape {}, expected {}", name, list_text(result.shape),
                              list_text(shape)));
  }
  if (const DType dtype = dtype_of(parameter.type, subject_); result.dtype != dtype) {
    throw Failure(
        "dtype", name,
        fmt::format("{} is {}, expected {}", name, name_of(result.dtype), name_of(dtype)));
  }
  return result;
}

const HostTensor& Execution::values(const ResultParameter& parameter) {
  const auto found = downloaded_.find(parameter.name);
  if (found != downloaded_.end()) return found->second;
  return downloaded_.emplace(parameter.name, download(result(parameter))).first->second;
}

void Execution::verify_untouched() const {
  for (const Placement& placement : placements_) placement.verify();
}

}  // namespace wavecheck
