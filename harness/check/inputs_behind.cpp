#include "harness/check/inputs_behind.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "harness/base/text.hpp"
#include "harness/check/streamed.hpp"

namespace wavecheck {
namespace {

constexpr std::size_t kMostTensors = 6;
constexpr std::int64_t kMostValues = 6;

/// A name for each axis. Axes of two tensors that have the same one run together.
std::vector<std::string> axis_names(const Shape& shape, const Case& subject) {
  std::vector<std::string> names;
  for (const Expression& extent : shape) {
    for (std::size_t entry = 0; entry < evaluate({extent}, subject).size(); ++entry)
      names.push_back(fmt::format("{}#{}", extent.text(), entry));
  }
  return names;
}

/// The elements of an input along one axis.
struct Line {
  Integers at;  ///< Of the element to centre on.
  std::size_t axis = 0;
};

/// It runs along the last axis that the result lacks, which is summed over, or else the very last.
Line line_for(const std::vector<std::string>& own, std::vector<std::string> results,
              const Integers& shape, const Integers& at) {
  Line line{Integers(shape.size()), shape.size() - 1};
  for (std::size_t axis = 0; axis < own.size() && axis < shape.size(); ++axis) {
    if (const auto shared = std::ranges::find(results, own[axis]); shared != results.end()) {
      line.at[axis] = std::min(at[shared - results.begin()], shape[axis] - 1);
      shared->clear();
    } else if (shape[axis] > 1) {
      line.axis = axis;
    }
  }
  return line;
}

HostTensor stretch_of(const Trial& trial, Pass pass, const TensorSpec& spec, Line line,
                      std::int64_t begin, std::int64_t count) {
  if (!spec.shape.empty()) line.at[line.axis] = begin;
  if (!trial.subject().is_streamed()) {
    const Integers strides = dense_strides(spec.shape);
    const std::int64_t first =
        std::inner_product(strides.begin(), strides.end(), line.at.begin(), std::int64_t{0});
    Integers places(count);
    for (std::int64_t i = 0; i < count; ++i) places[i] = first + i * strides[line.axis];
    return trial.inputs().at(spec.name).gathered(places, {count});
  }
  const Contents contents = streamed_contents(trial, pass, spec);
  const std::vector<std::uint64_t>& weights = contents.weights;
  HostTensor stretch(spec.dtype, {count});
  const std::uint64_t first =  // NOLINTNEXTLINE(bugprone-fold-init-type): none is negative.
      std::inner_product(weights.begin(), weights.end(), line.at.begin(), std::uint64_t{0});
  contents.store({.count = count, .key = first, .key_step = count > 1 ? weights[line.axis] : 0},
                 stretch.bytes.data());
  return stretch;
}

/// What a whole line holds, of which only a stretch is shown.
std::string summary_of(const HostTensor& whole) {
  std::vector<double> values = whole.widened();
  const std::size_t nans = std::erase_if(values, [](double value) { return std::isnan(value); });
  std::string text = fmt::format(" (all {}:", whole.count());
  if (!values.empty()) {
    const auto [least, most] = std::ranges::minmax(values);
    text +=
        fmt::format(" {} to {}", number_text(least, whole.dtype), number_text(most, whole.dtype));
  }
  return text + (nans > 0 ? fmt::format(" with {} NaN)", nans) : ")");
}

std::string text_of(const Trial& trial, Pass pass, const TensorSpec& spec, const Line& line) {
  const std::int64_t length = spec.shape[line.axis];
  const std::int64_t count = std::min(length, kMostValues);
  const std::int64_t begin = std::min(line.at[line.axis], length - count);
  const HostTensor stretch = stretch_of(trial, pass, spec, line, begin, count);
  std::vector<std::string> place;
  place.reserve(line.at.size());
  for (const std::int64_t coordinate : line.at) place.push_back(std::to_string(coordinate));
  if (count > 1) place[line.axis] = fmt::format("{}:{}", begin, begin + count);
  std::vector<std::string> values(stretch.count());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = stretch.element_text(i);
  const bool is_cut = count < length && !trial.subject().is_streamed();
  return fmt::format("{}[{}] is {}{}", spec.name, fmt::join(place, ","), fmt::join(values, ", "),
                     is_cut ? summary_of(stretch_of(trial, pass, spec, line, 0, length)) : "");
}

}  // namespace

std::string inputs_behind(const Trial& trial, Pass pass, const ResultParameter& result,
                          const Integers& at) {
  const Case& subject = trial.subject();
  std::vector<std::string> lines;
  for (const TensorSpec& spec : subject.tensors) {
    if (!trial.signature().is_given(spec.name, pass) || element_count(spec.shape) == 0 ||
        lines.size() == kMostTensors)
      continue;
    if (spec.shape.empty()) {
      const HostTensor scalar = subject.is_streamed() ? stretch_of(trial, pass, spec, {}, 0, 1)
                                                      : trial.inputs().at(spec.name);
      lines.push_back(fmt::format("\n{} is {}", spec.name, scalar.element_text(0)));
      continue;
    }
    const Line line = line_for(axis_names(trial.signature().tensor(spec.name).shape, subject),
                               axis_names(result.shape, subject), spec.shape, at);
    lines.push_back("\n" + text_of(trial, pass, spec, line));
  }
  return joined(lines, "");
}

}  // namespace wavecheck
