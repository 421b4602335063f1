// Keeps freed device memory for reuse. A case makes about a hundred small allocations, and each
// hipFree would wait for the whole device.
#pragma once

#include <cstddef>
#include <map>
#include <memory>

namespace wavecheck::devices {

/// It must outlive its blocks. A block is reused at once, so all work on it belongs on one stream
/// or must be waited for.
class Pool {
 public:
  /// Gives a block back to its pool.
  struct Return {
    Pool* pool = nullptr;
    std::size_t capacity = 0;
    void operator()(std::byte* block) const;
  };
  using Block = std::unique_ptr<std::byte, Return>;

  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { release_idle(); }

  /// Null if `size` is 0 or the runtime refuses.
  Block take(std::size_t size);

  /// While one lives, the pool keeps every block. A target that allocates its own results would
  /// otherwise be timed with a hipMalloc and a hipFree for each, which take longer than its
  /// kernels.
  class Hoard {
   public:
    explicit Hoard(Pool& pool) : pool_(pool) { pool_.keeps_all_ = true; }
    Hoard(const Hoard&) = delete;
    Hoard& operator=(const Hoard&) = delete;
    ~Hoard() {
      pool_.keeps_all_ = false;
      pool_.release_idle();
    }

   private:
    Pool& pool_;
  };

  [[nodiscard]] std::size_t idle_bytes() const { return idle_bytes_; }

 private:
  void release_idle();

  std::multimap<std::size_t, std::byte*> idle_;  ///< By capacity.
  std::size_t idle_bytes_ = 0;
  bool keeps_all_ = false;
};

}  // namespace wavecheck::devices
