#include "harness/emulator/checkers/checker.hpp"

#include <algorithm>
#include <utility>

namespace wavecheck::emulator {
namespace {

std::vector<CheckerEntry>& registered() {
  static std::vector<CheckerEntry> entries;
  return entries;
}

}  // namespace

const std::vector<CheckerEntry>& checkers() {
  return registered();
}

void add_checker(CheckerEntry entry) {
  const auto place = std::ranges::upper_bound(registered(), entry.rank, {}, &CheckerEntry::rank);
  registered().insert(place, std::move(entry));
}

}  // namespace wavecheck::emulator
