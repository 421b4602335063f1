// A tensor in device memory, with poison in every byte that is not one of its elements.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/case/data.hpp"
#include "harness/check/strided.hpp"

namespace wavecheck {

/// A smaller tensor of a sampled case is filled whole: it may hold offsets that a kernel follows.
inline constexpr std::size_t kOnDemandBytes = std::size_t{1} << 20U;

/// What a tensor's elements hold at first. The default is poison, as a result starts.
struct Contents {
  std::vector<std::uint64_t> weights;
  /// Stores the run's elements, the first of them at `first`.
  std::function<void(const ElementRun& run, std::byte* first)> store;

  // These save work where a sampled case is held.
  /// Along an axis, the `period` entries from `first` on come again in the next `more` entries.
  struct Repeat {
    std::int64_t first = 0;
    std::int64_t period = 1;
    std::int64_t more = 0;
  };
  std::vector<Repeat> repeats = {};  ///< One for each axis, or none.
  /// If set, only the elements at these row-major indices matter, and others may be 0.
  std::optional<Integers> needed = std::nullopt;
};

/// Refers to `tensor`, which must outlive the placement.
Contents contents_of(const HostTensor& tensor, const Integers& strides);
Contents contents_of(TensorData data, DType dtype);

class Placement {
 public:
  struct Plan {
    std::string name;
    DType dtype;
    Integers shape;
    Integers strides;
    std::int64_t offset = 0;
    std::byte poison{};
    TensorView::Role role = TensorView::Role::kInput;
    bool sampled = false;  ///< Fill it only where it is touched, if it is large.
    /// If not, it lies amid spare memory on every device, as an ordinary program's tensors do, and
    /// the device is not told of it.
    bool watched = true;
    /// Of a sampled case that runs whole. If it is large, it is filled by the device as far as that
    /// can be done, and only parts of it are verified.
    bool held = false;
  };

  Placement(Device& device, Plan plan, Contents contents);
  Placement(const Placement&) = delete;
  Placement& operator=(const Placement&) = delete;
  ~Placement() = default;

  [[nodiscard]] const DeviceTensor& tensor() const { return view_; }

  /// Gives it its first contents again, as they are now. Not for a sampled one.
  void refill() const;

  /// Throws Failure if anything but the elements of a writable tensor has changed.
  void verify(bool even_if_writable = false) const;

 private:
  void allocate_and_fill(Device& device);
  void hold(std::size_t size);
  /// Fills the elements that `axes`, from the outermost in memory, reach from byte `offset`.
  void spread(std::span<const std::int64_t> axes, std::size_t offset);
  void upload(const std::vector<ByteRange>& ranges);
  [[nodiscard]] bool is_writable() const { return plan_.role != TensorView::Role::kInput; }
  void fill(std::size_t offset, std::span<std::byte> bytes) const;
  [[nodiscard]] std::vector<std::byte> first_contents(ByteRange piece) const;
  void verify_piece(ByteRange piece, std::vector<std::byte> wanted, bool writable) const;

  Plan plan_;
  Contents contents_;
  DeviceTensor view_;
  bool on_demand_ = false;
  std::vector<ByteRange> ranges_;  ///< What was filled: the elements, their gaps and the guards.
};

/// `ranges` in pieces that are small enough to hold, and that start and end on element boundaries.
std::vector<ByteRange> pieces_of(const std::vector<ByteRange>& ranges, std::size_t element_bytes);

}  // namespace wavecheck
