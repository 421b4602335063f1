// Checks each operator's arguments and restates them as a RopeJob.
#include "kernels/rope/rope.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/common/checks.hpp"
#include "kernels/rope/job.hpp"

namespace wavecheck::kernels {
namespace {

bool same_sizes(const Layout& a, const Layout& b) {
  return a.rank == b.rank && std::equal(a.sizes.begin(), a.sizes.begin() + a.rank, b.sizes.begin());
}

std::int64_t last_size(const Tensor& tensor) {
  return tensor.layout.sizes[tensor.layout.rank - 1];
}

/// The rank of an operator's input, and which axis counts its tokens.
struct Axes {
  int rank;
  int token;
};
constexpr Axes kSbhd{4, 0};
constexpr Axes kBshd{4, 1};
constexpr Axes kThd{3, 0};

RopeJob start_job(const Checks& checks, const Tensor& in, const Tensor& out, Axes axes,
                  Direction direction) {
  checks.require_tensor("the input", in, axes.rank);
  checks.require_tensor("the output", out, axes.rank);
  checks.require(in.scalar == Scalar::f32 || in.scalar == Scalar::f16 || in.scalar == Scalar::bf16,
                 "the input must be fp32, fp16 or bf16");
  checks.require(out.scalar == in.scalar, "the output must have the input's dtype");
  checks.require(same_sizes(in.layout, out.layout), "the output is ", out.layout,
                 " but the input is ", in.layout);
  for (int axis = 0; axis < axes.rank && !is_empty(out.layout); ++axis) {
    checks.require(out.layout.sizes[axis] == 1 || out.layout.strides[axis] != 0,
                   "the output has stride 0 on axis ", axis);
    checks.require(out.data != in.data || stride_of(out.layout, axis) == stride_of(in.layout, axis),
                   "in place, the output must have the input's strides");
  }

  RopeJob job;
  job.in = in;
  job.out = out;
  job.token_axis = axes.token;
  job.direction = direction;
  return job;
}

/// A table has rank 4: rows on the job's token axis, columns on the last, and 1 elsewhere.
Table table_of(const Checks& checks, const char* name, const Tensor& table, const RopeJob& job,
               std::int64_t rows) {
  checks.require_tensor(name, table, 4);
  const Layout& layout = table.layout;
  const int row_axis = job.token_axis;
  checks.require(layout.sizes[1 - row_axis] == 1 && layout.sizes[2] == 1, name, " must be ",
                 row_axis == 0 ? "[rows,1,1,columns]" : "[1,rows,1,columns]", ", not ", layout);
  checks.require(layout.sizes[row_axis] >= rows, name, " has ", layout.sizes[row_axis],
                 " rows but needs ", rows);
  return {table.data, stride_of(layout, row_axis), stride_of(layout, 3)};
}

CosSinTables tables_of(const Checks& checks, const CosSin& tables, const RopeJob& job,
                       std::int64_t rows) {
  const CosSinTables result{table_of(checks, "the cosine table", tables.cos, job, rows),
                            table_of(checks, "the sine table", tables.sin, job, rows)};
  checks.require(same_sizes(tables.cos.layout, tables.sin.layout), "the cosine table is ",
                 tables.cos.layout, " but the sine table is ", tables.sin.layout);
  checks.require(tables.cos.scalar == tables.sin.scalar, "the tables must have one dtype");
  checks.require(tables.cos.scalar == Scalar::f32 || tables.cos.scalar == job.in.scalar,
                 "the tables must be fp32 or have the input's dtype");
  return result;
}

/// One section, whose length follows from the number of table columns.
void pair_by_options(const Checks& checks, std::int64_t columns, const RopeOptions& options,
                     RopeJob& job) {
  checks.require(options.style == RopeStyle::neox || options.style == RopeStyle::gptj,
                 "the style must be 0 (NEOX) or 1 (GPT-J)");
  checks.require(options.reuse_freqs || columns % 2 == 0,
                 "an even number of channels must rotate, not ", columns);
  const std::int64_t pairs = options.reuse_freqs ? columns : columns / 2;
  const std::int64_t channels = last_size(job.in);
  checks.require(pairs <= channels / 2, "the table rotates ", pairs, " pairs but a head has only ",
                 channels, " channels");
  job.pairing = {options.nope_first ? channels - 2 * pairs : 0, pairs, pairs,
                 options.style == RopeStyle::gptj};
  job.angles.one_per_pair = options.reuse_freqs;
}

/// Two sections that fill the head.
void pair_by_halves(const Checks& checks, RopeJob& job) {
  const std::int64_t channels = last_size(job.in);
  checks.require(channels % 4 == 0, "the head size must be a multiple of 4, not ", channels);
  job.pairing = {0, channels / 4, channels / 2, false};
}

void use_freqs(const Checks& checks, const Tensor& freqs, std::int64_t rows,
               const RopeOptions& options, RopeJob& job) {
  job.angles.freqs = table_of(checks, "freqs", freqs, job, rows);
  job.angles.freqs_rows = freqs.layout.sizes[0];
  checks.require(freqs.scalar == Scalar::f32, "freqs must be fp32");
  pair_by_options(checks, last_size(freqs), options, job);
}

bool is_product(std::int64_t product, std::int64_t a, std::int64_t b) {
  return b == 0 ? product == 0 : product % b == 0 && product / b == a;
}

}  // namespace

hipError_t rope(const Tensor& in, const Tensor& freqs, const Tensor& out,
                const RopeOptions& options, Direction direction, hipStream_t stream) {
  const Checks checks("rope");
  RopeJob job = start_job(checks, in, out, kSbhd, direction);
  job.angles.source = AngleSource::freqs;
  use_freqs(checks, freqs, in.layout.sizes[0], options, job);
  return launch_rope(job, stream);
}

hipError_t rope_cached(const Tensor& in, const CosSin& tables, const Tensor& out,
                       const RopeOptions& options, Direction direction, hipStream_t stream) {
  const Checks checks("rope_cached");
  RopeJob job = start_job(checks, in, out, kSbhd, direction);
  job.angles.source = AngleSource::cached;
  job.angles.tables = tables_of(checks, tables, job, in.layout.sizes[0]);
  job.angles.fp32_tables = tables.cos.scalar == Scalar::f32;
  pair_by_options(checks, last_size(tables.cos), options, job);
  return launch_rope(job, stream);
}

hipError_t rope_thd(const Tensor& in, const Tensor& cu_seqlens, const Tensor& freqs,
                    const Tensor& out, const RopeOptions& options, Direction direction,
                    hipStream_t stream) {
  const Checks checks("rope_thd");
  RopeJob job = start_job(checks, in, out, kThd, direction);
  checks.require_tensor("cu_seqlens", cu_seqlens, 1);
  checks.require(cu_seqlens.scalar == Scalar::i32, "cu_seqlens must be int32");
  checks.require(!is_empty(cu_seqlens.layout), "cu_seqlens must hold at least one offset");
  job.angles.source = AngleSource::packed_freqs;
  job.angles.offsets = static_cast<const std::int32_t*>(cu_seqlens.data);
  job.angles.offset_stride = stride_of(cu_seqlens.layout, 0);
  job.angles.sequences = cu_seqlens.layout.sizes[0] - 1;
  use_freqs(checks, freqs, 0, options, job);
  return launch_rope(job, stream);
}

hipError_t rope_2d(const Tensor& in, const RopeImage& image, const Tensor& out, Direction direction,
                   hipStream_t stream) {
  const Checks checks("rope_2d");
  RopeJob job = start_job(checks, in, out, kBshd, direction);
  pair_by_halves(checks, job);
  const std::int64_t tokens = in.layout.sizes[1];
  checks.require(
      image.height >= 0 && image.width >= 0 && is_product(tokens, image.height, image.width),
      "an image of ", image.height, " by ", image.width, " does not have ", tokens, " tokens");

  job.angles.source = AngleSource::image;
  job.angles.tables = tables_of(checks, image.rows, job, image.height);
  job.angles.column_tables = tables_of(checks, image.columns, job, image.width);
  job.angles.fp32_tables = image.rows.cos.scalar == Scalar::f32;
  job.angles.image_width = image.width;
  checks.require(image.rows.cos.scalar == image.columns.cos.scalar,
                 "the tables must have one dtype");
  const std::int64_t half = last_size(in) / 2;
  checks.require(last_size(image.rows.cos) == half && last_size(image.columns.cos) == half,
                 "every table must have ", half, " columns, half the head size");
  return launch_rope(job, stream);
}

hipError_t curope(const Tensor& in, const Tensor& positions, const CuropeFrequencies& frequencies,
                  const Tensor& out, Direction direction, hipStream_t stream) {
  const Checks checks("curope");
  RopeJob job = start_job(checks, in, out, kBshd, direction);
  pair_by_halves(checks, job);
  checks.require_tensor("positions", positions, 3);
  checks.require(positions.scalar == Scalar::i64, "positions must be int64");
  const Layout expected{3, {in.layout.sizes[0], in.layout.sizes[1], 2}, {}};
  checks.require(same_sizes(positions.layout, expected), "positions must be ", expected, ", not ",
                 positions.layout);
  checks.require(std::isfinite(frequencies.base) && frequencies.base > 0,
                 "base must be finite and positive, not ", frequencies.base);
  checks.require(std::isfinite(frequencies.f0), "f0 must be finite, not ", frequencies.f0);

  const Layout& layout = positions.layout;
  const auto pairs = static_cast<double>(std::max<std::int64_t>(job.pairing.section_pairs, 1));
  job.angles.source = AngleSource::positions;
  job.angles.one_per_pair = true;
  job.angles.positions = {positions.data, stride_of(layout, 1), stride_of(layout, 2)};
  job.angles.positions_batch_stride = stride_of(layout, 0);
  job.angles.f0 = frequencies.f0;
  job.angles.ratio = std::pow(frequencies.base, -1.0 / pairs);
  return launch_rope(job, stream);
}

}  // namespace wavecheck::kernels
