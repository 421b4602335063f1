// How the work in streams is ordered. It follows from what the host code asked for, and not from
// the order in which the work happens to run.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string_view>

namespace wavecheck::emulator {

/// Names a piece of work.
struct Ticket {
  std::uint64_t stream = 0;  ///< The stream's number; the null stream's is 0.
  std::uint64_t number = 0;  ///< Counts the work of all streams as it is submitted, from 1.
};

/// The work that is known to be over at some point.
struct Past {
  std::uint64_t all_until = 0;                        ///< In every stream, up to this number.
  std::map<std::uint64_t, std::uint64_t> until = {};  ///< By stream, where that is further.

  [[nodiscard]] bool holds(Ticket ticket) const {
    const auto found = until.find(ticket.stream);
    return ticket.number <= (found == until.end() ? all_until : found->second);
  }

  void add(const Past& other) {
    all_until = std::max(all_until, other.all_until);
    for (const auto& [stream, last] : other.until) until[stream] = std::max(until[stream], last);
    std::erase_if(until, [&](const auto& entry) { return entry.second <= all_until; });
  }
};

/// What a stream runs.
struct Work {
  /// How it stands to the stream of the call that it is part of.
  enum class Tie : std::uint8_t {
    kOutsideCall,
    kOrdered,
    kEarly,     ///< It need not wait for the caller's earlier work.
    kUnjoined,  ///< The caller's later work need not wait for it.
  };

  std::string_view name;  ///< "a launch", "a copy", "a fill" and so on.
  Ticket ticket;
  Past past = {};
  Tie tie = Tie::kOutsideCall;
  std::uint64_t call_start = 0;  ///< Work with a lower number is from before its call.
  bool has_company = false;      ///< It, or work that has not run yet, is off the caller's stream.
};

}  // namespace wavecheck::emulator
