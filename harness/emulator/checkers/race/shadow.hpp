// The stamps of the accesses to each byte that a launch has touched.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "harness/emulator/checkers/race/stamp.hpp"

namespace wavecheck::emulator::race {

/// Each kind of access has two layers of stamps. The first keeps its stamp until an access that is
/// ordered after it comes, and the second takes the latest one that is not.
/// A narrow access is an atomic one to its own block, and a plain one to the others.
enum Layer : std::uint8_t { kWrite, kRead, kAtomicWrite, kAtomicRead, kNarrowWrite, kNarrowRead };
inline constexpr int kKinds = 6;
inline constexpr int kLayers = 2 * kKinds;

/// A bit for each layer that an access of this kind may race with.
constexpr unsigned rivals_of(Layer kind) {
  constexpr std::array<unsigned, kKinds> kRivals = {0b111111, 0b010101, 0b110011,
                                                    0b010001, 0b111111, 0b010101};
  return kRivals[kind] | (kRivals[kind] << kKinds);
}

inline constexpr int kPageShift = 12;
inline constexpr std::uint64_t kPageBytes = std::uint64_t{1} << kPageShift;
/// The widest access of the hardware has 16 bytes.
inline constexpr int kMaxCellShift = 4;

/// A stamp stands for a cell: as many bytes as no access to the page has ever split.
struct Page {
  int cell_shift = kMaxCellShift;
  unsigned used = 0;  ///< A bit for each layer that has its stamps.
  std::array<std::vector<Stamp>, kLayers> layers;
};

class Shadow {
 public:
  /// The page of `address`, with cells of at most 2^cell_shift bytes.
  Page& page(std::uint64_t address, int cell_shift) {
    const std::uint64_t number = address >> kPageShift;
    Recent& recent = recent_[slot_of(number)];
    if (recent.number != number) recent = {number, &pages_[number]};
    if (recent.page->cell_shift > cell_shift) split_cells(*recent.page, cell_shift);
    return *recent.page;
  }

  Stamp* stamps(Page& page, int layer) {
    if ((page.used >> layer & 1) == 0) [[unlikely]]
      add_layer(page, layer);
    return page.layers[layer].data();
  }

  /// Drops the pages. Some of their layers are reused as they are, old stamps and all.
  void clear();

 private:
  static constexpr int kRecentBits = 9;

  struct Recent {
    std::uint64_t number = 0;  ///< No memory lies in page 0.
    Page* page = nullptr;
  };

  static std::size_t slot_of(std::uint64_t number) {
    // 2^64 over the golden ratio, which spreads allocations that lie a power of two apart.
    return (number * 0x9e3779b97f4a7c15) >> (64 - kRecentBits);
  }

  void add_layer(Page& page, int layer);
  void split_cells(Page& page, int cell_shift);
  std::vector<Stamp> take_layer(int cell_shift);

  std::unordered_map<std::uint64_t, Page> pages_;
  std::array<Recent, std::size_t{1} << kRecentBits> recent_ = {};
  std::array<std::vector<std::vector<Stamp>>, kMaxCellShift + 1> spares_;  ///< By cell shift.
};

}  // namespace wavecheck::emulator::race
