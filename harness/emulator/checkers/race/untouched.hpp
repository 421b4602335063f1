// Most accesses to global memory go to bytes that the launch has not touched, that it has only
// read, or that the same lanes alone have touched. Such an access races with nothing so far, so it
// is only noted. All of an allocation's notes become stamps when an access to it is of another
// kind.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <deque>
#include <unordered_map>

#include "harness/base/hash.hpp"
#include "harness/emulator/checkers/byte_set.hpp"
#include "harness/emulator/checkers/race/deferred.hpp"

namespace wavecheck::emulator::race {

class Untouched {
 public:
  struct Entry {
    Note note;
    Stamp block = 0;       ///< Of its `Horizon`.
    Stamp barrier = 0;     ///< Likewise.
    bool is_sole = false;  ///< Before it, only the same lanes had touched its bytes.
  };

  /// What the launch has done to one allocation.
  class Record {
   public:
    /// False if the access has to be checked against stamps, as all later ones then do.
    bool add(const MemoryAccess& access, Layer kind, Stamp stamp, const Horizon& horizon) {
      is_stamped_ =
          is_stamped_ || !Note::can_stand_for(access, kind) || is_wasteful() ||
          !admit(access, {Note::of(access, kind, stamp), horizon.block, horizon.barrier}, horizon);
      return !is_stamped_;
    }

    /// Keeps `meets` true to an access for which `add` was false.
    void add_bytes(const MemoryAccess& access) {
      (access.kind == AccessKind::kRead ? read_ : written_).add(access, -access.region->address);
    }

    /// Whether it has written what the other has touched.
    [[nodiscard]] bool meets(const Record& other) const {
      return other.written_.meets(written_) || other.read_.meets(written_);
    }

    /// Those that have yet to get their stamps, once `add` has been false.
    std::deque<Entry>& entries() { return entries_; }

   private:
    /// Whether stamps would take less memory than the notes do.
    [[nodiscard]] bool is_wasteful() const {
      constexpr std::size_t kAlwaysAffordable = 16384;
      return entries_.size() > kAlwaysAffordable + (2 * sole_bytes_ / sizeof(Entry));
    }

    bool admit(const MemoryAccess& access, Entry entry, const Horizon& horizon) {
      const std::uint64_t bias = -access.region->address;
      const bool writes = entry.note.kind == kWrite;
      const bool was_written = writes ? written_.add(access, bias) : written_.meets(access, bias);
      const bool was_read = writes ? read_.meets(access, bias) : read_.add(access, bias);
      const Entry*& recent = recent_[wavecheck::mix(access.lowest) % recent_.size()];
      if (!was_written && !was_read) {
        entry.is_sole = true;
        sole_bytes_ += access.size * std::popcount(entry.note.lanes);
      } else if (recent != nullptr && is_twin(*recent, entry, horizon)) {
        // A read that stands for several lanes is no twin of one lane's write.
        if (was_written && !access.is_disjoint()) return false;
        if (writes && shared_.meets(access, bias)) return false;
        entry.is_sole = true;
      } else if (writes || was_written) {
        return false;
      } else {
        shared_.add(access, bias);
      }
      recent = &entries_.emplace_back(entry);
      return true;
    }

    static bool is_twin(const Entry& earlier, const Entry& later, const Horizon& horizon) {
      const Note& a = earlier.note;
      const Note& b = later.note;
      return earlier.is_sole && earlier.block == horizon.block &&
             (a.stamp & kWaveBits) == horizon.wave && a.lowest == b.lowest && a.lanes == b.lanes &&
             a.size == b.size && a.pattern == b.pattern;
    }

    bool is_stamped_ = false;
    ByteSet written_;
    ByteSet read_;
    ByteSet shared_;  ///< Read by more than one wave, or in more than one way.
    std::uint64_t sole_bytes_ = 0;
    std::deque<Entry> entries_;
    std::array<const Entry*, 256> recent_ = {};  ///< By a hash of the address.
  };

  Record& of(const Region& region) {
    Recent& recent = recent_[region.serial % recent_.size()];
    if (recent.serial != region.serial) recent = {region.serial, &records_[region.serial]};
    return *recent.record;
  }

  /// Whether it has written what the other has touched.
  [[nodiscard]] bool meets(const Untouched& other) const {
    return std::ranges::any_of(records_, [&](const auto& own) {
      const auto theirs = other.records_.find(own.first);
      return theirs != other.records_.end() && own.second.meets(theirs->second);
    });
  }

  void clear() {
    records_.clear();
    recent_ = {};
  }

 private:
  struct Recent {
    std::uint64_t serial = 0;
    Record* record = nullptr;
  };

  std::unordered_map<std::uint64_t, Record> records_;  ///< By the allocation's serial.
  std::array<Recent, 8> recent_ = {};
};

}  // namespace wavecheck::emulator::race
