#include "harness/trial/streamed.hpp"

#include <algorithm>
#include <numeric>

namespace wavecheck {
namespace {

/// Elements in one question to the reference. Its temporaries then stay in the cache.
constexpr std::int64_t kPartElements = std::int64_t{1} << 16;
/// A full case that is plainly wrong need not be read to its end.
constexpr std::int64_t kEnoughOff = 1000;

using Check = std::function<void(const HostTensor&, const Selection&)>;

/// A box whose elements lie together in memory: whole inner axes, then a part of one more.
Integers box_shape(const DeviceTensor& result) {
  std::vector<std::size_t> axes(result.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, {}, [&](std::size_t axis) { return result.strides[axis]; });
  Integers box(axes.size());
  std::int64_t room = kPartElements;
  for (const std::size_t axis : axes) {
    box[axis] = std::min(result.shape[axis], room);
    room = box[axis] == result.shape[axis] ? room / box[axis] : 1;
  }
  return box;
}

void check_all(const DeviceTensor& result, const Check& check, const Comparison& comparison) {
  const Integers box = box_shape(result);
  Integers grid(box.size());
  for (std::size_t a = 0; a < box.size(); ++a) grid[a] = (result.shape[a] + box[a] - 1) / box[a];
  const std::int64_t boxes = element_count(grid);
  for (std::int64_t n = 0; n < boxes && comparison.off() < kEnoughOff; ++n) {
    const Integers place = coordinates_of(n, grid);
    DeviceTensor part = result;
    Selection selection{{}, true};
    for (std::size_t a = 0; a < box.size(); ++a) {
      const std::int64_t first = place[a] * box[a];
      part.shape[a] = std::min(box[a], result.shape[a] - first);
      part.byte_offset += first * result.strides[a] * size_of(result.dtype);
      Integers& along = selection.along.emplace_back(part.shape[a]);
      std::iota(along.begin(), along.end(), first);
    }
    check(download(part), selection);
  }
}

void check_written(const DeviceTensor& result, const Check& check) {
  const std::size_t size = size_of(result.dtype);
  const std::vector<std::uint64_t> weights = row_major_weights(result.shape);
  HostTensor actual(result.dtype, {0});
  Selection selection{std::vector<Integers>(result.shape.size())};
  const auto flush = [&] {
    actual.shape = {static_cast<std::int64_t>(actual.count())};
    if (actual.count() > 0) check(actual, selection);
    actual.bytes.clear();
    for (Integers& along : selection.along) along.clear();
  };
  std::vector<std::byte> image;
  for_each_piece(result.buffer->written(), size, [&](ByteRange piece) {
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
  });
  flush();
}

}  // namespace

void compare_streamed(const Trial& trial, Pass pass, const DeviceTensor& result,
                      Comparison& comparison) {
  if (element_count(result.shape) == 0) return;
  const Question question = trial.question(pass);
  const Check check = [&](const HostTensor& actual, const Selection& selection) {
    Estimate estimate = trial.op().oracle->estimate_at(question, selection);
    comparison.add(actual, expected_from(std::move(estimate), question.arithmetic, result.dtype),
                   [&](std::int64_t index) { return selection.coordinates(index); });
  };
  if (trial.subject().strength == Strength::full) {
    check_all(result, check, comparison);
  } else {
    check_written(result, check);
  }
}

}  // namespace wavecheck
