#include "kernels/attention/plan.hpp"

namespace wavecheck::kernels::attention {
namespace {

/// What NVIDIA gives a block without being asked. One band always fits.
constexpr std::size_t kMaxSharedBytes = std::size_t{48} << 10;

std::size_t shared_bytes_of(const Job& job, int bands, int held_tensors) {
  const int tile_pitch =
      with_capacity(job.head_size, [](auto capacity) { return decltype(capacity)::kTilePitch; });
  const int band_floats = kWeightFloats + held_tensors * kBandRows * pitch_of(job.head_size);
  return sizeof(float) * (kTileColumns * tile_pitch + bands * band_floats);
}

}  // namespace

Plan plan_blocks(const Job& job, const Side& rows, int band_bits) {
  Plan plan;
  plan.band_bits = band_bits;
  plan.heads = Divider(rows.heads);
  if (rows.tokens > 0) {
    const std::int64_t places = ceil_div(rows.tokens, plan.rows()) + job.sequences - 1;
    plan.blocks = checked_tile_count(places * rows.heads);
  }
  return plan;
}

Plan plan_pass(const Job& job, const Side& rows, int held_tensors) {
  // The bands of a block share the cost of loading a tile, but only if they have rows to work on.
  const int mean_length = rows.tokens / job.sequences;
  int bands = kBlockThreads / kBandThreads;
  while (bands > 1 && (bands * kBandRows > mean_length ||
                       shared_bytes_of(job, bands, held_tensors) > kMaxSharedBytes)) {
    bands /= 2;
  }

  Plan plan = plan_blocks(job, rows, static_cast<int>(ceil_log2(bands)));
  plan.row_pitch = pitch_of(job.head_size);
  plan.shared_bytes = shared_bytes_of(job, bands, held_tensors);
  return plan;
}

}  // namespace wavecheck::kernels::attention
