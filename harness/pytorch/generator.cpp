// The device's random generator. Its state is a seed and an offset, as a GPU's is.
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <mutex>

#include "harness/pytorch/device.hpp"

namespace wavecheck::pytorch {
namespace {

class Generator final : public c10::GeneratorImpl {
 public:
  explicit Generator(c10::Device device)
      : GeneratorImpl(device, c10::DispatchKeySet(c10::DispatchKey::CUDA)) {}

  void set_current_seed(std::uint64_t seed) override { state_ = {seed, 0}; }
  void set_offset(std::uint64_t offset) override { state_.offset = offset; }
  [[nodiscard]] std::uint64_t get_offset() const override { return state_.offset; }
  [[nodiscard]] std::uint64_t current_seed() const override { return state_.seed; }
  std::uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom(/*is_cuda=*/true));
    return state_.seed;
  }

  void set_state(const c10::TensorImpl& state) override {
    at::detail::check_rng_state(state);
    TORCH_CHECK(state.numel() == sizeof state_, "RNG state is wrong size");
    std::memcpy(&state_, state.data(), sizeof state_);
  }
  [[nodiscard]] c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const at::TensorBase state = at::detail::empty_cpu({sizeof state_}, at::kByte);
    std::memcpy(state.data_ptr(), &state_, sizeof state_);
    return state.getIntrusivePtr();
  }

 private:
  struct State {
    std::uint64_t seed;
    std::uint64_t offset;
  };

  [[nodiscard]] GeneratorImpl* clone_impl() const override {
    auto* copy = new Generator(device());  // NOLINT(*-owning-memory)
    copy->state_ = state_;
    return copy;
  }

  State state_ = {c10::default_rng_seed_val, 0};
};

}  // namespace

at::Generator new_generator(int ordinal) {
  return at::make_generator<Generator>(cuda_device(ordinal));
}

const at::Generator& default_generator(int ordinal) {
  using Generators = std::array<at::Generator, emulator::kDeviceCount>;
  // NOLINTNEXTLINE(*-owning-memory)
  static const auto* const generators = new Generators{new_generator(0), new_generator(1)};
  return generators->at(ordinal);
}

at::Generator draw_from(const at::Generator& generator) {
  constexpr std::uint64_t kOffsetStep = 4;  // A GPU's offsets are multiples of it.
  constexpr std::uint64_t kSpread = 0x9e3779b97f4a7c15;
  TORCH_CHECK(generator.device().is_cuda(),
              "Expected a 'cuda' device type for generator but found '", generator.device().type(),
              "'");
  c10::GeneratorImpl& state = *generator.unsafeGetGeneratorImpl();
  const std::scoped_lock lock(state.mutex_);
  const std::uint64_t offset = state.get_offset();
  state.set_offset(offset + kOffsetStep);
  return at::detail::createCPUGenerator(state.current_seed() + (offset * kSpread));
}

}  // namespace wavecheck::pytorch
