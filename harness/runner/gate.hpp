// Shares one GPU, or the host, among the workers of this process.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>

namespace wavecheck {

class Gate {
 public:
  struct Need {
    /// Of the memory that large cases may take together. One that needs more than all of it waits
    /// until it is the only large one; whether it fits is then for the device to say.
    double share = 0;
    bool alone = false;  ///< No other case runs meanwhile.
  };

  /// Waits for its turn, and holds it until it is destroyed.
  class Turn {
   public:
    /// Throws Abandoned once `give_up` holds.
    Turn(Gate& gate, Need need, const std::function<bool()>& give_up);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    Gate& gate_;
    Need need_;
  };

  /// Emulated devices and the CPU all have the host's.
  static Gate& of(const std::string& device);

 private:
  [[nodiscard]] bool admits(const Need& need) const;

  std::mutex mutex_;
  std::condition_variable changed_;
  int inside_ = 0;
  int reserving_ = 0;
  double reserved_ = 0;
  bool is_held_alone_ = false;
  int waiting_to_be_alone_ = 0;  ///< They go first, or a stream of small cases would starve them.
};

}  // namespace wavecheck
