#include "harness/emulator/memory/mapping.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace wavecheck::emulator {

Mapping::Mapping(std::size_t size) {
  void* data = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) return;
  data_ = static_cast<std::byte*>(data);
  size_ = size;
  // Sparse tensors touch a few bytes far apart; a huge page for each would waste gigabytes.
  madvise(data, size, MADV_NOHUGEPAGE);
}

Mapping& Mapping::operator=(Mapping&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  return *this;
}

Mapping::~Mapping() {
  if (data_ != nullptr) munmap(data_, size_);
}

bool Mapping::open(std::size_t offset, std::size_t size) {
  return data_ != nullptr && mprotect(data_ + offset, size, PROT_READ | PROT_WRITE) == 0;
}

void Mapping::expect_dense(std::size_t offset, std::size_t size) const {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(data_ + offset) % kHugePage;
  if (size < lead + kHugePage) return;
  madvise(data_ + offset + lead, (size - lead) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

void Mapping::close() {
  // Mapping afresh, unlike madvise, releases the page tables too. If it fails the range only stays
  // as it was.
  static_cast<void>(mmap(data_, size_, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0));
}

std::size_t Mapping::resident_bytes(std::size_t offset, std::size_t size) const {
  constexpr std::size_t kPagesAtOnce = 65536;
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  std::vector<unsigned char> states(std::min(kPagesAtOnce, (size / page) + 1));
  std::size_t resident = 0;
  for (std::size_t done = 0; done < size; done += kPagesAtOnce * page) {
    const std::size_t pages = std::min(kPagesAtOnce, (size - done + page - 1) / page);
    if (mincore(data_ + offset + done, pages * page, states.data()) != 0) return size;
    for (std::size_t i = 0; i < pages; ++i) resident += (states[i] & 1U) * page;
  }
  return std::min(resident, size);
}

}  // namespace wavecheck::emulator
