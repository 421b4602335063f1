#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

#include "harness/emulator/observer.hpp"

namespace wavecheck::emulator {

/// Tells of launches that take long, in lines that it adds to a file.
class Progress final : public Observer {
 public:
  explicit Progress(std::string file) : file_(std::move(file)) {}

  void name_caller(std::string words) { caller_ = std::move(words); }
  /// No launch is running any more.
  void end() { reporter_ = {}; }

  [[nodiscard]] std::vector<Event> events() const override { return {Event::kBlock}; }
  std::unique_ptr<Observer> split() override { return std::make_unique<Part>(done_); }

  /// A thread does the telling, since one block may take all the time.
  void on_launch_begin(const Launch& launch) override {
    end();
    done_ = 0;
    reporter_ = std::jthread([this, name = launch.program.name, blocks = launch.grid.volume()](
                                 const std::stop_token& stop) { report(stop, name, blocks); });
  }
  void on_block_end(const Launch& /*launch*/) override { ++done_; }

 private:
  struct Part final : Observer {
    explicit Part(std::atomic<std::uint64_t>& count) : done(count) {}
    [[nodiscard]] std::vector<Event> events() const override { return {Event::kBlock}; }
    void on_block_end(const Launch& /*launch*/) override { ++done; }

    std::atomic<std::uint64_t>& done;
  };

  using Seconds = std::chrono::duration<double>;
  /// Enough for a fair estimate.
  static constexpr Seconds kFirstLook{2};
  /// A launch that ends sooner is not worth a line.
  static constexpr Seconds kSlow{10};
  /// The longest silence that CI systems put up with.
  static constexpr Seconds kLongestSilence{120};

  void report(const std::stop_token& stop, const std::string& kernel, std::uint64_t blocks) const {
    const auto start = std::chrono::steady_clock::now();
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleeper;
    std::string caller = "; " + caller_;
    Seconds next = kFirstLook;
    while (!sleeper.wait_for(lock, stop, kFirstLook, [&] { return stop.stop_requested(); })) {
      // Python would not heed a signal until the launch ends.
      if (access(file_.c_str(), F_OK) != 0) std::_Exit(EXIT_FAILURE);
      const Seconds spent = std::chrono::steady_clock::now() - start;
      const std::uint64_t done = std::min<std::uint64_t>(done_, blocks);
      const Seconds whole = spent * static_cast<double>(blocks) /
                            static_cast<double>(std::max<std::uint64_t>(done, 1));
      if (spent < next || whole < kSlow) continue;
      std::ofstream(file_, std::ios::app)
          << fmt::format("{} has run {} of {} blocks in {:.0f} s, and will take {} {:.0f} s{}\n",
                         kernel, done, blocks, spent.count(), done == 0 ? "over" : "about",
                         whole.count(), std::exchange(caller, {}));
      next = spent + std::clamp(spent / 2, kSlow, kLongestSilence);
    }
  }

  std::string file_;
  std::string caller_;
  std::atomic<std::uint64_t> done_ = 0;
  std::jthread reporter_;
};

}  // namespace wavecheck::emulator
