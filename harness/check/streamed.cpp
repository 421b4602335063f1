#include "harness/check/streamed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/base/hash.hpp"
#include "harness/check/pipeline.hpp"
#include "harness/check/repetition.hpp"
#include "harness/devices/read_tracking.hpp"

namespace wavecheck {
namespace {

/// Elements in one transfer from the device, and in one question to the reference.
constexpr std::int64_t kPartElements = std::int64_t{1} << 18;
/// A full case that is plainly wrong need not be read to its end.
constexpr std::int64_t kEnoughOff = 1000;
/// For a picture, this many more of its parts are read, spread evenly over the rest.
constexpr std::int64_t kPicturedParts = 32;
/// Of a part of a held result. It is more than the first period or the tail of `repeated` values.
constexpr std::int64_t kWindowElements = std::int64_t{1} << 13;

using Expect = std::function<Expected(const Selection&)>;

void add(const HostTensor& actual, const Expected& expected, const Selection& selection,
         Comparison& comparison) {
  comparison.add(actual, expected,
                 [&](std::int64_t index) { return selection.coordinates(index); });
}

/// Cuts a tensor into boxes whose elements lie together in memory: whole inner axes, then a part of
/// one more.
class Boxes {
 public:
  Boxes(const Integers& shape, const Integers& strides, std::int64_t elements)
      : shape_(shape), box_(shape.size()), grid_(shape.size()) {
    Integers axes = consecutive(0, std::ssize(shape));
    std::ranges::sort(axes, {}, [&](std::int64_t axis) { return strides[axis]; });
    for (const std::int64_t axis : axes) {
      box_[axis] = std::min(shape[axis], elements);
      elements = box_[axis] == shape[axis] ? elements / box_[axis] : 1;
      grid_[axis] = (shape[axis] + box_[axis] - 1) / box_[axis];
    }
  }

  [[nodiscard]] std::int64_t count() const { return element_count(grid_); }

  /// The number of the box that holds the element at a row-major index.
  [[nodiscard]] std::int64_t around(std::int64_t index) const {
    const Integers at = coordinates_of(index, shape_);
    std::int64_t number = 0;
    for (std::size_t a = 0; a < at.size(); ++a) number = number * grid_[a] + at[a] / box_[a];
    return number;
  }

  [[nodiscard]] Selection operator[](std::int64_t number) const {
    const Integers place = coordinates_of(number, grid_);
    Selection box{{}, true};
    for (std::size_t a = 0; a < place.size(); ++a) {
      const std::int64_t first = place[a] * box_[a];
      box.along.push_back(consecutive(first, std::min(box_[a], shape_[a] - first)));
    }
    return box;
  }

 private:
  Integers shape_;
  Integers box_;
  Integers grid_;
};

HostTensor download_box(DeviceTensor view, const Selection& box) {
  view.shape = box.shape();
  for (std::size_t a = 0; a < view.shape.size(); ++a)
    view.byte_offset += box.along[a].front() * view.strides[a] * size_of(view.dtype);
  return download(view);
}

/// What is checked of a held result: both ends, both sides of each mark, and two more by the seed.
std::vector<Selection> windows_of(const ResultParameter& result, const Case& subject) {
  const Integers shape = evaluate(result.shape, subject);
  const std::int64_t count = element_count(shape);
  if (count == 0) return {};
  const Boxes boxes(shape, dense_strides(shape), kWindowElements);
  std::set<std::int64_t> numbers{0, std::max<std::int64_t>(boxes.count() - 2, 0),
                                 boxes.count() - 1};
  const auto size = static_cast<std::int64_t>(size_of(dtype_of(result.type, subject)));
  for (const std::int64_t limit : {std::int64_t{1} << 31, std::int64_t{1} << 32}) {
    for (const std::int64_t mark : {limit, limit / size}) {
      if (mark < count) numbers.insert({boxes.around(mark - 1), boxes.around(mark)});
    }
    numbers.insert(static_cast<std::int64_t>(mix(subject.data_seed, limit) % boxes.count()));
  }
  std::vector<Selection> windows;
  for (const std::int64_t number : numbers)
    windows.emplace_back(boxes[number]).result = result.name;
  return windows;
}

void check_all(const DeviceTensor& result, const Expect& expect, Comparison& comparison) {
  struct Part {
    Selection selection;
    HostTensor actual;
    Comparison comparison;
  };
  const Boxes boxes(result.shape, result.strides, kPartElements);
  const auto fetch = [&](std::size_t number) {
    const Selection box = boxes[static_cast<std::int64_t>(number)];
    return Part{box, download_box(result, box), comparison.for_a_part()};
  };
  const auto compare = [&](Part part) {
    Expected expected = expect(part.selection);
    add(part.actual, expected, part.selection, part.comparison);
    return std::pair{std::move(part), std::move(expected)};
  };
  std::int64_t done = 0;
  const auto until_plainly_wrong = [&](std::size_t /*number*/, const auto& compared) {
    const auto& [part, expected] = compared;
    // An observer must see the parts in order, and on this thread.
    if (comparison.is_observed()) {
      add(part.actual, expected, part.selection, comparison);
    } else {
      comparison.absorb(part.comparison);
    }
    ++done;
    return comparison.off() < kEnoughOff;
  };
  parallel_pipeline(boxes.count(), fetch, compare, until_plainly_wrong);
  if (!comparison.is_observed()) return;
  const std::int64_t rest = boxes.count() - done;
  const std::int64_t more = std::min(rest, kPicturedParts);
  for (std::int64_t i = 1; i <= more; ++i) {
    const Selection box = boxes[done - 1 + i * rest / more];
    add(download_box(result, box), expect(box), box, comparison);
  }
}

void check_written(const DeviceTensor& result, const Expect& expect, Comparison& comparison) {
  const std::size_t size = size_of(result.dtype);
  const std::vector<std::uint64_t> weights = row_major_weights(result.shape);
  HostTensor actual(result.dtype, {0});
  Selection selection{std::vector<Integers>(result.shape.size())};
  const auto flush = [&] {
    actual.shape = {static_cast<std::int64_t>(actual.count())};
    if (actual.count() > 0) add(actual, expect(selection), selection, comparison);
    actual.bytes.clear();
    for (Integers& along : selection.along) along.clear();
  };
  std::vector<std::byte> image;
  for (const ByteRange& piece : pieces_of(result.buffer->written(), size)) {
    image.resize(piece.size);
    result.buffer->read(piece.offset, image);
    walk(result, weights, piece, [&](const ElementRun& run) {
      const std::size_t held = actual.bytes.size();
      actual.bytes.resize(held + run.count * size);
      copy_elements(&actual.bytes[held], 1, &image[run.offset * size], run.step, run.count, size);
      for (std::int64_t i = 0; i < run.count; ++i) {
        auto index = static_cast<std::int64_t>(run.key + i * run.key_step);
        for (std::size_t a = result.shape.size(); a-- > 0; index /= result.shape[a]) {
          selection.along[a].push_back(index % result.shape[a]);
        }
      }
      if (actual.count() >= kPartElements) flush();
    });
  }
  flush();
}

Selection last_of(const Integers& shape) {
  Selection last{{}, true};
  for (const std::int64_t extent : shape) last.along.push_back({extent - 1});
  return last;
}

bool is_last_among_written(const DeviceTensor& result) {
  const std::size_t last =
      result.byte_offset + (span_of(result.shape, result.strides) - 1) * size_of(result.dtype);
  return std::ranges::any_of(result.buffer->written(),
                             [&](ByteRange range) { return last - range.offset < range.size; });
}

/// Then an element is final whether or not a kernel stored it.
bool ran_every_block(const Execution& run) {
  return std::ranges::all_of(run.launches(), &LaunchShape::whole);
}

/// This much can be said of a result whose values are not known.
void require_last_written(const Execution& run, const ResultParameter& parameter) {
  const DeviceTensor& result = run.result(parameter);
  if (!ran_every_block(run) && !is_last_among_written(result)) return;
  const Selection last = last_of(result.shape);
  if (!is_unwritten(download_box(result, last), 0)) return;
  throw Failure(
      "unwritten", parameter.name,
      fmt::format("{}{} was never written", parameter.name, list_text(last.coordinates(0))));
}

/// This much can be said of a sum that no sampled launch completes. It is for the forward pass,
/// since a backward pass may learn of an input from the results that it is given.
void require_last_read(const Trial& trial, const Execution& run, const Repetition& repetition,
                       const ResultParameter& parameter) {
  const auto* tracking = dynamic_cast<const ReadTracking*>(&trial.bench().device);
  if (tracking == nullptr) return;
  for (const TensorSpec& input : trial.subject().tensors) {
    const std::byte* unread = tracking->with_last_unread(input.name);
    // A view holds the element without reading it.
    if (unread == nullptr || unread == run.result(parameter).buffer->data()) continue;
    trial.bench().on_reference(true);
    const bool is_needed = repetition.needs_last_of(input.name, parameter);
    trial.bench().on_reference(false);
    if (!is_needed) continue;
    throw Failure("mismatch", parameter.name,
                  fmt::format("{} depends on {}{}, the last element of {}, but no block of any "
                              "launch would read that element",
                              parameter.name, input.name,
                              list_text(last_of(input.shape).coordinates(0)), input.name));
  }
}

bool compare_parts(const Trial& trial, const Execution& run, const ResultParameter& parameter,
                   const Expect& expect, Comparison& comparison) {
  const DeviceTensor& result = run.result(parameter);
  const Case& subject = trial.subject();
  if (trial.signature().has_choices() || parameter.least_shape ||
      result.shape != evaluate(parameter.shape, subject))
    throw Unsupported(parameter.name + " can be checked only as a whole");
  const auto compare_box = [&](const Selection& box) {
    add(download_box(result, box), expect(box), box, comparison);
  };
  if (subject.strength == Strength::full) {
    check_all(result, expect, comparison);
  } else if (run.is_held()) {
    std::ranges::for_each(windows_of(parameter, subject), compare_box);
  } else {
    check_written(result, expect, comparison);
    if (is_last_among_written(result)) return true;
    if (!ran_every_block(run)) return false;
    compare_box(last_of(result.shape));
  }
  return true;
}

/// The elements of the inputs on which the windows of a pass's results depend, if the reference
/// tells.
std::optional<Reads> reads_of_windows(const Trial& trial, Pass pass) {
  Reads reads;
  if (trial.signature().has_choices()) return reads;
  for (const ResultParameter& result : trial.signature().results_of(pass)) {
    if (!result.is_in(trial.subject())) continue;
    try {
      for (const Selection& window : windows_of(result, trial.subject())) {
        if (!trial.op().oracle->add_reads(trial.question(pass), window, reads)) return std::nullopt;
      }
    } catch (const Unsupported&) {
      continue;  // That result will not be compared.
    }
  }
  return reads;
}

}  // namespace

Contents streamed_contents(const Trial& trial, Pass pass, const TensorSpec& tensor) {
  if (const Repetition* repetition = trial.repetition(pass)) return repetition->contents(tensor);
  return contents_of({trial.subject(), trial.signature().tensor(tensor.name)}, tensor.dtype);
}

Supply supply_for(const Trial& trial, Pass pass) {
  return [&trial, pass](const TensorSpec& tensor, bool is_held) {
    Contents contents = streamed_contents(trial, pass, tensor);
    // Repeated values are quick to fill whole, and 0 may be no valid index.
    if (!is_held || trial.repetition(pass) != nullptr ||
        trial.signature().tensor(tensor.name).range)
      return contents;
    if (std::optional<Reads> reads = reads_of_windows(trial, pass))
      contents.needed = std::move((*reads)[tensor.name]);
    return contents;
  };
}

bool compare_streamed(const Trial& trial, Pass pass, const Execution& run,
                      const ResultParameter& parameter, Comparison& comparison) {
  const DeviceTensor& result = run.result(parameter);
  if (element_count(result.shape) == 0) return true;
  const Question question = trial.question(pass);
  const Repetition* repetition = trial.repetition(pass);
  const Expect expect = [&](Selection selection) {
    selection.result = parameter.name;
    return expected_from(repetition != nullptr
                             ? repetition->estimate_at(selection)
                             : trial.op().oracle->estimate_at(question, selection),
                         question.arithmetic, result.dtype);
  };
  try {
    const bool has_last = compare_parts(trial, run, parameter, expect, comparison);
    if (repetition != nullptr && comparison.off() > 0) {
      trial.bench().on_reference(true);
      repetition->confirm(parameter.name);
    } else if (repetition != nullptr && pass == Pass::forward && !ran_every_block(run)) {
      require_last_read(trial, run, *repetition, parameter);
    }
    return has_last;
  } catch (const Unsupported&) {
    if (result.shape == evaluate(parameter.shape, trial.subject()))
      require_last_written(run, parameter);
    throw;
  }
}

}  // namespace wavecheck
