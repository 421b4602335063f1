// Formats a kernel's `printf`. Lanes print whole messages, in ascending order.
#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "harness/emulator/execution/access.hpp"
#include "harness/emulator/opcodes.hpp"

namespace wavecheck::emulator {
namespace {

template <typename T>
std::string formatted(const std::string& specification, T value) {
  std::string text(std::max(std::snprintf(nullptr, 0, specification.c_str(), value), 0), ' ');
  std::snprintf(text.data(), text.size() + 1, specification.c_str(), value);
  return text;
}

/// The format and the arguments of one lane.
class Message {
 public:
  Message(const Wave& wave, const Op& op, int lane) : wave_(wave), left_(op.parts), lane_(lane) {}

  std::string text() {
    const std::string whole = next_string();
    std::string result;
    for (std::string_view format = whole; !format.empty();) {
      const std::size_t end =
          format.front() == '%' ? format.find_first_not_of("-+ #0123456789.*hljztL", 1) : 0;
      if (end == std::string_view::npos) return result += format;
      result += end == 0 ? std::string(1, format.front()) : convert(format.substr(0, end + 1));
      format.remove_prefix(end + 1);
    }
    return result;
  }

 private:
  std::uint64_t next_word() {
    if (left_.empty()) return 0;
    const Reg reg = left_.front().reg;
    left_ = left_.subspan(1);
    return wave_[reg].get<std::uint64_t>(lane_);
  }

  /// The kernel has measured it, under the eyes of the checkers.
  std::string next_string() {
    const bool is_string = !left_.empty() && left_.front().size == 0;
    const std::uint64_t address = next_word();
    const Region* region = is_string ? wave_.launch->find(address) : nullptr;
    if (region == nullptr || region->freed || !region->contains(address, 1)) return "(null)";
    const auto* first =
        reinterpret_cast<const char*>(HostView(wave_, {.region = region}).at(address, lane_));
    return {first, strnlen(first, region->address + region->size - address)};
  }

  /// `given` runs from the percent sign to the conversion's letter.
  std::string convert(std::string_view given) {
    const char letter = given.back();
    if (letter == '%') return "%";
    if (left_.empty()) return std::string(given);
    std::string start;
    for (const char flag : given.substr(0, given.find_first_of("hljztL", 1))) {
      if (flag != '*') {
        if (flag != letter) start += flag;
      } else if (const auto number = static_cast<int>(next_word());
                 number < 0 && start.back() == '.') {
        start.pop_back();
      } else {
        start += std::to_string(number);
      }
    }
    const auto is_among = [&](std::string_view letters) {
      return letters.find(letter) != std::string_view::npos;
    };
    if (letter == 's') return formatted(start + 's', next_string().c_str());
    const std::uint64_t word = next_word();
    if (letter == 'c') return formatted(start + 'c', static_cast<int>(word));
    if (letter == 'p') return formatted(start + 'p', reinterpret_cast<void*>(word));
    if (is_among("aAeEfFgG")) return formatted(start + letter, std::bit_cast<double>(word));
    if (!is_among("diouxX")) return std::string(given);
    if (given.find_first_of("ljzt") != std::string_view::npos)
      return formatted(start + "ll" + letter, static_cast<long long>(word));
    start.append(std::min<std::size_t>(std::ranges::count(given, 'h'), 2), 'h');
    return formatted(start + letter, static_cast<int>(word));
  }

  const Wave& wave_;
  std::span<const Part> left_;
  int lane_;
};

void print(Wave& wave, const Op& op) {
  std::string text;
  for_each_lane(wave.active, [&](int lane) { text += Message(wave, op, lane).text(); });
  std::FILE* stream = op.immediate == 0 ? stdout : stderr;
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

}  // namespace

Handler print_ops(const Op& op) {
  return op.code == Opcode::kPrint ? print : nullptr;
}

}  // namespace wavecheck::emulator
