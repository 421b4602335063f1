#include "harness/emulator/checkers/race/deferred.hpp"

#include <utility>

#include "harness/emulator/checkers/race/stamping.hpp"

namespace wavecheck::emulator::race {
namespace {

constexpr std::size_t kMaxNotes = 8192;

std::uint64_t parts_of(const Region& region, std::uint64_t begin, std::uint64_t end) {
  const int shift = std::bit_width((region.size - 1) / 64);
  const std::uint64_t first = (begin - region.address) >> shift;
  const std::uint64_t last = (end - 1 - region.address) >> shift;
  return (~std::uint64_t{0} << first) & (~std::uint64_t{0} >> (63 - last));
}

}  // namespace

void Deferred::Variable::survey(const Region& region) {
  if (std::exchange(now.is_surveyed, true)) return;
  for (std::size_t i = 0; i < now.count; ++i) {
    now.by_all.touched |= parts_of(region, notes[i].lowest, notes[i].end());
    if (i < now.others) now.by_others = now.by_all;
  }
}

bool Deferred::Variable::suits_others(const Wave& wave, const Op& op, const MemoryAccess& access) {
  if (now.has_stamps) return false;
  const std::uint64_t bias = -access.region->address;
  if (now.mapped == 0) lines.assign((access.region->size / kLineBytes) + 1, {});
  for (; now.mapped < now.others; ++now.mapped) {
    const Note& note = notes[now.mapped];
    const std::uint64_t writes = note.kind == kWrite ? ~std::uint64_t{0} : 0;
    const auto map = [writes, all = lines.data()](std::uint64_t line, std::uint64_t bits) {
      all[line].read |= bits & ~writes;
      all[line].written |= bits & writes;
    };
    if (note.pattern != nullptr) {
      note.pattern->for_each_line(note.lowest + bias, map);
    } else {
      for_each_line(note.lowest + bias, note.end() + bias, map);
    }
  }
  Line met;
  access.for_each_line(bias, [&](std::uint64_t line, std::uint64_t bits) {
    met = {met.read | (lines[line].read & bits), met.written | (lines[line].written & bits)};
  });
  if (access.kind == AccessKind::kRead) return met.written == 0;
  // Where a tile is small, Triton has several waves store the same values.
  return met.read == 0 &&
         (met.written == 0 || stores_what_is_there(wave, op, access, access.lanes));
}

bool Deferred::add(const Wave& wave, const Op& op, const MemoryAccess& access, Layer kind,
                   Stamp stamp, Tick restraint) {
  const Region& region = *access.region;
  Variable& variable = variables_[local_number(access.lowest)];
  Round& now = variable.now;
  if (now.round != round_) now = {.round = round_};
  if (now.count == variable.notes.size() && now.count < kMaxNotes) variable.notes.emplace_back();
  if (kind == kRead && add_early_read(wave, access, stamp)) return true;

  variable.survey(region);
  variable.turn_to(wave.index);
  if (std::exchange(now.restraint, restraint) != restraint) now.loose = 0;
  const Parts parts = parts_of(region, access.lowest, access.highest + access.size);
  const bool reads = access.kind == AccessKind::kRead;
  const Parts rivals = reads ? now.by_others.written : now.by_others.touched;
  now.by_all.touched |= parts;
  if (!reads) {
    now.by_all.written |= parts;
    now.loose |= parts;
  }
  if (now.count == kMaxNotes || !Note::can_stand_for(access, kind) ||
      (reads && (now.loose & parts) != 0) ||
      ((rivals & parts) != 0 && !variable.suits_others(wave, op, access))) {
    return false;
  }
  variable.notes[now.count++] = Note::of(access, kind, stamp);
  return true;
}

std::span<const Note> Deferred::take(const Region& region) {
  Variable& variable = variables_[local_number(region.address)];
  if (variable.now.round != round_) return {};
  variable.survey(region);
  variable.now.has_stamps = true;
  variable.now.others = 0;
  return {variable.notes.data(), std::exchange(variable.now.count, 0)};
}

}  // namespace wavecheck::emulator::race
