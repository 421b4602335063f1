#include "harness/case/case_file.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "harness/case/names.hpp"

namespace wavecheck {
namespace {

/// A case is a few hundred bytes and four levels deep. Far past that, the file is something else.
constexpr std::size_t kLargestFile = std::size_t{1} << 20U;
constexpr int kDeepestNesting = 16;

Json parse(const std::string& text) {
  std::vector<std::set<std::string>> open_objects;
  const auto watch = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kDeepestNesting) throw UsageError("a case file nests at most 16 levels deep");
    if (event == Json::parse_event_t::object_start) open_objects.emplace_back();
    if (event == Json::parse_event_t::object_end) open_objects.pop_back();
    if (event == Json::parse_event_t::key &&
        !open_objects.back().insert(parsed.get<std::string>()).second) {
      throw UsageError(fmt::format("the key {} is given twice", json_text(parsed)));
    }
    return true;
  };
  try {
    return Json::parse(text, watch, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();  // "[json.exception.NAME] what went wrong"
    constexpr std::size_t kLongestComplaint = 200;
    throw UsageError(printable(what.substr(what.find("] ") + 2, kLongestComplaint)));
  }
}

std::string object_text(const Json& object, const std::string& indent) {
  std::vector<std::string> lines;
  for (const auto& item : object.items()) {
    const bool spread = item.key() == "tensors" && indent.empty();
    lines.push_back(
        fmt::format("{}  {}: {}", indent, json_text(item.key()),
                    spread ? object_text(item.value(), "  ") : json_text(item.value())));
  }
  return fmt::format("{{\n{}\n{}}}", fmt::join(lines, ",\n"), indent);
}

}  // namespace

std::string read_small_file(const std::filesystem::path& file, std::string_view what) {
  if (std::filesystem::is_directory(file))
    throw UsageError(fmt::format("it is a folder, not a {}", what));
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw UsageError(std::generic_category().message(errno));
  std::string text(kLargestFile + 1, '\0');
  stream.read(text.data(), std::ssize(text));
  text.resize(stream.gcount());
  if (text.size() > kLargestFile) throw UsageError(fmt::format("a {} is at most 1 MiB", what));
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw UsageError("it is UTF-16 text; save it as UTF-8");
  }
  return text;
}

SavedCase read_case_file(const std::filesystem::path& file) {
  try {
    return read_saved_case(parse(read_small_file(file, "case file")));
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}: {}", printable(file.string()), error.what()));
  }
}

std::string case_file_text(const SavedCase& saved) {
  return object_text(to_json(saved), "") + "\n";
}

}  // namespace wavecheck
