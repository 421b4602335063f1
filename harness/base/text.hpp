// Text for people, and for their terminals and shells.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace wavecheck {

/// `text` on one line, with control characters escaped, so that it cannot steer a terminal.
std::string printable(std::string_view text);

/// `text` as one word of a shell command.
std::string shell_word(std::string_view text);

/// "1 case", "2 cases".
std::string counted(std::uint64_t count, std::string_view noun);

/// At most `most` bytes of `text`, ending on a whole character, and a mark if that is not all.
std::string clipped(std::string_view text, std::size_t most);

std::string first_line(std::string_view text);

/// With a `most`, the first few and how many more there are.
std::string joined(const std::vector<std::string>& items, std::string_view separator = ", ",
                   std::size_t most = SIZE_MAX);

}  // namespace wavecheck
