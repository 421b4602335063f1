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
  UnsetTraffic(UnsetMemory& memory, Origins& origins, UnsetOutputs& outputs)
      : memory_(memory), origins_(origins), outputs_(outputs) {}

  void begin_launch() { in_flight_.clear(); }

  /// Before an access: does to the shadows what it will do to the values.
  void follow(const Wave& wave, const Op& op, const MemoryAccess& access, UnsetRegisters registers);

 private:
  /// One access, with all that its steps need.
  struct Step {
    const Wave& wave;
    const Op& op;
    const MemoryAccess& access;
    UnsetRegisters registers;
    AccessShadow shadow;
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
  void load(Step& step);
  void store(const Step& step);
  void update(Step& step);
  void copy(Step& step);

  UnsetMemory& memory_;
  Origins& origins_;
  UnsetOutputs& outputs_;
  std::vector<Piece> in_flight_;  ///< What a copy has read and not yet written.
};

}  // namespace wavecheck::emulator
