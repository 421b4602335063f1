// The back end cpu: the host itself, for targets that take PyTorch's tensors.
#include <fmt/format.h>
#include <sys/mman.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "harness/base/errors.hpp"
#include "harness/base/host_memory.hpp"
#include "harness/devices/backend.hpp"

namespace wavecheck::devices {
namespace {

constexpr std::size_t kAlignment = 256;
/// From here on a buffer is mapped, so that pages which are never touched cost nothing.
constexpr std::size_t kMappedBytes = std::size_t{16} << 20U;
/// A few milliseconds on one core, and more than its caches hold.
constexpr int kFillingBits = 21;

class HostBuffer final : public Buffer {
 public:
  HostBuffer(std::size_t size, const std::string& label) : size_(size) {
    if (size == 0) return;
    void* memory = size < kMappedBytes
                       ? std::aligned_alloc(kAlignment, (size / kAlignment + 1) * kAlignment)
                       : mmap(nullptr, size, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == nullptr || memory == MAP_FAILED)
      throw Unavailable(fmt::format("cannot reserve {} bytes for {}", size, label));
    data_ = static_cast<std::byte*>(memory);
  }
  HostBuffer(const HostBuffer&) = delete;
  HostBuffer& operator=(const HostBuffer&) = delete;

  ~HostBuffer() override {
    if (size_ < kMappedBytes) {
      std::free(data_);
    } else {
      munmap(data_, size_);
    }
  }

  [[nodiscard]] std::byte* data() const override { return data_; }
  void write(std::size_t offset, std::span<const std::byte> bytes) override {
    if (!bytes.empty()) std::memcpy(part(offset, bytes.size()).data(), bytes.data(), bytes.size());
  }
  void read(std::size_t offset, std::span<std::byte> bytes) const override {
    if (!bytes.empty()) std::memcpy(bytes.data(), part(offset, bytes.size()).data(), bytes.size());
  }
  void fill(std::size_t offset, std::size_t size, std::byte byte) override {
    if (size > 0) std::memset(part(offset, size).data(), std::to_integer<int>(byte), size);
  }

 private:
  [[nodiscard]] std::span<std::byte> part(std::size_t offset, std::size_t size) const {
    if (size > size_ || offset > size_ - size) throw std::out_of_range("a range leaves its buffer");
    return {data_ + offset, size};
  }

  std::byte* data_ = nullptr;
  std::size_t size_;
};

class CpuDevice final : public Device {
 public:
  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] std::size_t free_bytes() const override { return available_host_bytes(); }
  [[nodiscard]] void* stream() const override { return nullptr; }
  [[nodiscard]] bool healthy() const override { return true; }

  std::unique_ptr<Buffer> allocate(std::size_t size, const std::string& label) override {
    if (size >= kMappedBytes && size > free_bytes())
      throw Unavailable(fmt::format("there is no room for the {} bytes of {}", size, label));
    return std::make_unique<HostBuffer>(size, label);
  }
  std::unique_ptr<Buffer> allocate_sparse(std::size_t size, std::span<const ByteRange> /*used*/,
                                          const std::string& label) override {
    return std::make_unique<HostBuffer>(size, label);
  }
  std::unique_ptr<Buffer> allocate_sampled(std::size_t size, Filler /*fill*/,
                                           const std::string& label) override {
    if (size == 0) return allocate(0, label);
    throw Unavailable("a sampled case tests launches, and the CPU makes none");
  }

  void begin(const Conditions& /*conditions*/) override {}
  std::vector<LaunchShape> finish(int status) override {
    if (status == 0) return {};
    throw Failure("launch-error", std::to_string(status),
                  fmt::format("the target returned error {}", status));
  }

  Cost measure(const std::function<int()>& call) override {
    // The thread's own time, which other processes disturb least.
    const auto now = [] {
      timespec time{};
      clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
      return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
    };
    const auto start = now();
    finish(call());
    return {std::chrono::duration<double>(now() - start).count()};
  }

 private:
  DeviceInfo info_{.product = "the host's processor",
                   .flavor = "cpu",
                   .runtime = "one thread",
                   .wave_size = 1,
                   .filling_bits = kFillingBits,
                   .shares_host_memory = true};
};

}  // namespace
}  // namespace wavecheck::devices

wavecheck::Device* wavecheck_open_device(const char* /*target*/, int /*index*/) {
  return new wavecheck::devices::CpuDevice;
}
