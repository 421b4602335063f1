// Moves unset bits between registers and memory.
#pragma once

#include <cstdint>
#include <vector>

#include "harness/emulator/checkers/unset/memory.hpp"
#include "harness/emulator/checkers/unset/origins.hpp"
#include "harness/emulator/checkers/unset/outputs.hpp"
#include "harness/emulator/checkers/unset/registers.hpp"

namespace wavecheck::emulator {

class UnsetTraffic {
 public:
  UnsetTraffic(Origins& origins, UnsetOutputs& outputs) : origins_(origins), outputs_(outputs) {}

  void begin_launch() { in_flight_.clear(); }

  /// Before an access: does to the shadows what it will do to the values.
  void follow(const Wave& wave, const Op& op, const MemoryAccess& access,
              const AccessShadow& shadow, UnsetRegisters registers);
  /// False in the middle of a copy of unset bits.
  [[nodiscard]] bool is_idle() const { return in_flight_.empty(); }

 private:
  /// One access, with all that its steps need.
  struct Step {
    const Wave& wave;
    const Op& op;
    const MemoryAccess& access;
    UnsetRegisters registers;
    const AccessShadow& shadow;
    const UnsetLanes& address;  ///< All that is read through an unset one is unset.
    Origin source = {};         ///< Of never written bytes, once it is needed.

    /// The lanes that may read an unset bit.
    [[nodiscard]] LaneMask doubtful() const {
      return shadow.unset | (address.lanes() & access.lanes);
    }
  };
  /// Up to 8 bytes of a lane's access, some of whose bits are unset.
  struct Piece {
    int lane = 0;
    std::uint64_t offset = 0;  ///< Within the access.
    std::uint64_t size = 0;
    std::uint64_t bits = 0;
    Origin origin = {};
  };

  Piece read(Step& step, int lane, std::uint64_t offset, std::uint64_t size);
  void write(const Step& step, const Piece& piece);
  /// Reads the padding of a tile for all lanes at once. False, having done nothing, for other
  /// bytes.
  bool load_unwritten(Step& step, const Part& part);
  void load(Step& step);
  void store(const Step& step);
  void update(Step& step);
  void copy(Step& step);

  Origins& origins_;
  UnsetOutputs& outputs_;
  std::vector<Piece> in_flight_;  ///< What a copy has read and not yet written.
};

}  // namespace wavecheck::emulator
