// The shadows of global memory, as one of several threads sees them. It changes none until it is
// joined, but keeps what it has set to itself.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <utility>

#include "harness/emulator/checkers/byte_set.hpp"
#include "harness/emulator/checkers/unset/allocation.hpp"
#include "harness/emulator/memory/page_locks.hpp"

namespace wavecheck::emulator {

class BorrowedShadows {
 public:
  using Open = std::function<UnsetAllocation&(const Region&)>;

  struct Locks {
    std::mutex allocations;  ///< For `Open`.
    PageLocks pages;
  };

  BorrowedShadows(Open open, Locks& locks, UnsetAllocation::Turn now)
      : open_(std::move(open)), locks_(locks), now_(now) {}

  /// For an access that stores no unset bit. Throws NotInParts if it reads one.
  void follow(const MemoryAccess& access) {
    Loan& loan = loan_of(*access.region);
    const std::uint64_t bias = -access.region->address;
    bool may_be_unset = false;
    UnsetAllocation::for_each_page(access, [&](std::uint64_t page) {
      if (loan.pages[page] == Page::kClosed) {
        const std::scoped_lock lock(locks_.pages[page]);
        const bool has_unset = loan.shadow.open(page * UnsetAllocation::kPageBytes, 1, now_);
        loan.pages[page] = has_unset ? Page::kHasUnset : Page::kSet;
      }
      may_be_unset |= loan.pages[page] == Page::kHasUnset;
    });
    if (!may_be_unset) return;
    if (access.kind == AccessKind::kWrite) {
      loan.set.add(access, bias);
      return;
    }
    access.for_each_line(bias, [&](std::uint64_t line, std::uint64_t bits) {
      if ((loan.shadow.bytes().line(line) & bits & ~loan.set.word(line)) != 0) throw NotInParts();
    });
  }

  /// No other thread may be running.
  void give_back() {
    for (auto& [serial, loan] : loans_) {
      UnsetBytes& bytes = loan.shadow.bytes();
      loan.set.for_each_word([&](auto line, auto bits) { bytes.line(line) &= ~bits; });
    }
  }

 private:
  enum class Page : std::uint8_t { kClosed, kSet, kHasUnset };

  struct Loan {
    UnsetAllocation& shadow;
    SparseArray<Page> pages{(shadow.bytes().size() / UnsetAllocation::kPageBytes) + 1};
    ByteSet set = {};
  };

  Loan& loan_of(const Region& region) {
    if (const auto found = loans_.find(region.serial); found != loans_.end()) return found->second;
    const std::scoped_lock lock(locks_.allocations);
    return loans_.try_emplace(region.serial, open_(region)).first->second;
  }

  Open open_;
  Locks& locks_;
  UnsetAllocation::Turn now_;
  std::map<std::uint64_t, Loan> loans_;  ///< By the allocation's serial.
};

}  // namespace wavecheck::emulator
