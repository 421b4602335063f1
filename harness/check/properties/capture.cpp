// A server captures a call once, and replays the graph on whatever the same buffers hold later.
#include <algorithm>
#include <string>

#include "harness/check/properties/agreement.hpp"
#include "harness/check/properties/property.hpp"

namespace wavecheck {
namespace {

/// Whether a graph of one case can serve the other: nothing differs but what the tensors hold.
bool fits_same_graph(const Signature& signature, const Case& one, const Case& other, Pass pass) {
  const auto keeps_shape = [&](const ResultParameter& result) {
    return evaluate(result.shape, one) == evaluate(result.shape, other);
  };
  return one.tensors == other.tensors && one.attributes == other.attributes &&
         std::ranges::all_of(signature.results_of(pass), keeps_shape);
}

/// With other data, and with the lengths of its sequences in another order.
Case next_step(const Signature& signature, Case subject, Pass pass) {
  ++subject.data_seed;
  Case turned = subject;
  for (const Dimension& dim : signature.dims) {
    const bool is_in_a_tensor =
        std::ranges::any_of(signature.tensors, [&](const TensorParameter& tensor) {
          return tensor.fill == Fill::offsets && tensor.of == dim.name;
        });
    auto* lengths = std::get_if<Integers>(&turned.dims.at(dim.name));
    if (is_in_a_tensor && lengths != nullptr && !lengths->empty())
      std::ranges::rotate(*lengths, lengths->begin() + 1);
  }
  turned = settle(signature, std::move(turned));
  return fits_same_graph(signature, subject, turned, pass) ? turned : subject;
}

template <typename Work>
void in_context(const char* context, const Work& work) {
  try {
    work();
  } catch (const Failure& failure) {
    if (failure.kind() == kBeyondEmulatorKind) throw;
    throw Failure(failure.kind(), failure.site(), std::string(context) + ", " + failure.what());
  }
}

Outcome check_capture(Trial& trial, Pass pass) {
  const Bench& bench = trial.bench();
  if (!trial.support().capturable || !bench.device.info().captures) return Outcome::skipped;
  trial.run(pass);
  Trial next(bench, trial.op(), next_step(trial.signature(), trial.subject(), pass), std::nullopt,
             Scrutiny::light);
  in_context("in a plain call on new data", [&] { next.run(pass); });

  Case subject = trial.subject();
  HostTensors inputs = trial.inputs();
  Execution graph(bench, trial.signature(), subject, inputs, pass, Round::first, Scrutiny::light);
  graph.call();  // As PyTorch's manual asks, so that the target can set itself up.
  graph.capture();
  const auto replay = [&](Trial& plain) {
    subject = plain.subject();
    for (auto& [name, tensor] : inputs) tensor = plain.inputs().at(name);
    graph.replay().verify_untouched();
    require_agreement(plain, pass, graph, "graph-dependent", "a plain call against the graph");
  };
  in_context("in a replay on new data", [&] { replay(next); });
  in_context("in a second replay", [&] { replay(trial); });
  return Outcome::passed;
}

const PropertyRegistration kCapture({
    .name = "capture",
    .summary = "A graph of a capturable call is right on new values and lengths.",
    .rank = 95,
    .check = check_capture,
});

}  // namespace
}  // namespace wavecheck
