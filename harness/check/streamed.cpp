#include "harness/check/streamed.hpp"

#include <algorithm>

#include "harness/check/pipeline.hpp"

namespace wavecheck {
namespace {

/// Elements in one question to the reference. Its temporaries then stay in the cache.
constexpr std::int64_t kPartElements = std::int64_t{1} << 18;
/// A full case that is plainly wrong need not be read to its end.
constexpr std::int64_t kEnoughOff = 1000;
/// For a picture, this many more of its parts are read, spread evenly over the rest.
constexpr std::int64_t kPicturedParts = 32;

using Expect = std::function<Expected(const Selection&)>;

void add(const HostTensor& actual, const Expected& expected, const Selection& selection,
         Comparison& comparison) {
  comparison.add(actual, expected,
                 [&](std::int64_t index) { return selection.coordinates(index); });
}

/// A box whose elements lie together in memory: whole inner axes, then a part of one more.
Integers box_shape(const DeviceTensor& result) {
  Integers axes = consecutive(0, std::ssize(result.shape));
  std::ranges::sort(axes, {}, [&](std::int64_t axis) { return result.strides[axis]; });
  Integers box(axes.size());
  std::int64_t room = kPartElements;
  for (const std::int64_t axis : axes) {
    box[axis] = std::min(result.shape[axis], room);
    room = box[axis] == result.shape[axis] ? room / box[axis] : 1;
  }
  return box;
}

void check_all(const DeviceTensor& result, const Expect& expect, Comparison& comparison) {
  struct Part {
    DeviceTensor view;
    Selection selection{{}, true};
    Expected expected = {};
  };
  const Integers box = box_shape(result);
  Integers grid(box.size());
  for (std::size_t a = 0; a < box.size(); ++a) grid[a] = (result.shape[a] + box[a] - 1) / box[a];
  const auto predict = [&](std::size_t number) {
    const Integers place = coordinates_of(static_cast<std::int64_t>(number), grid);
    Part part{result};
    for (std::size_t a = 0; a < box.size(); ++a) {
      const std::int64_t first = place[a] * box[a];
      part.view.shape[a] = std::min(box[a], result.shape[a] - first);
      part.view.byte_offset += first * result.strides[a] * size_of(result.dtype);
      part.selection.along.push_back(consecutive(first, part.view.shape[a]));
    }
    part.expected = expect(part.selection);
    return part;
  };
  const auto compare = [&](const Part& part) {
    add(download(part.view), part.expected, part.selection, comparison);
  };
  std::int64_t done = 0;
  const auto until_plainly_wrong = [&](std::size_t /*number*/, const Part& part) {
    compare(part);
    ++done;
    return comparison.off() < kEnoughOff;
  };
  pipeline(element_count(grid), predict, until_plainly_wrong, /*in_parallel=*/true);
  if (!comparison.is_observed()) return;
  const std::int64_t rest = element_count(grid) - done;
  const std::int64_t more = std::min(rest, kPicturedParts);
  for (std::int64_t i = 1; i <= more; ++i) compare(predict(done - 1 + i * rest / more));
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

}  // namespace

bool compare_streamed(const Trial& trial, Pass pass, const Execution& run,
                      const ResultParameter& parameter, Comparison& comparison) {
  const DeviceTensor& result = run.result(parameter);
  if (element_count(result.shape) == 0) return true;
  const Question question = trial.question(pass);
  const Expect expect = [&](Selection selection) {
    selection.result = parameter.name;
    return expected_from(trial.op().oracle->estimate_at(question, selection), question.arithmetic,
                         result.dtype);
  };
  if (trial.subject().strength == Strength::full) {
    check_all(result, expect, comparison);
    return true;
  }
  check_written(result, expect, comparison);

  DeviceTensor last = result;
  last.byte_offset += (span_of(result.shape, result.strides) - 1) * size_of(result.dtype);
  std::ranges::fill(last.shape, 1);
  const auto holds_last = [&](ByteRange range) {
    return last.byte_offset - range.offset < range.size;
  };
  if (std::ranges::any_of(result.buffer->written(), holds_last)) return true;
  if (!std::ranges::all_of(run.launches(), &LaunchShape::whole)) return false;
  // No block was left out, so the element is final whether or not a kernel stored it.
  Selection selection{{}, true};
  for (const std::int64_t extent : result.shape) selection.along.push_back({extent - 1});
  add(download(last), expect(selection), selection, comparison);
  return true;
}

}  // namespace wavecheck
