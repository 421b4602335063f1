#include <fmt/format.h>

#include <chrono>

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"
#include "harness/case/case_file.hpp"
#include "harness/results/waivers/condition.hpp"
#include "harness/results/waivers/toml.hpp"
#include "harness/results/waivers/waiver.hpp"

namespace wavecheck {
namespace {

constexpr std::int64_t kWaiverFormat = 1;
constexpr int kDeepestNesting = TOML_MAX_NESTED_VALUES;

const std::vector<std::string> kDeviceFamilies{"amd", "cuda", "cpu", "emu"};

/// The position after the string or comment that starts at `at`.
std::size_t end_of_text(std::string_view text, std::size_t at) {
  const char mark = text[at];
  if (mark == '#') return std::min(text.find('\n', at), text.size());
  const std::string triple(3, mark);
  const std::string closer = text.substr(at, 3) == triple ? triple : std::string(1, mark);
  at += closer.size();
  while (at < text.size() && text.substr(at, closer.size()) != closer) {
    at += mark == '"' && text[at] == '\\' ? 2 : 1;
  }
  return std::min(closer == triple ? text.find_first_not_of(mark, at) : at + 1, text.size());
}

std::string text_of(const toml::node& node, std::string_view key) {
  if (!node.is_string()) throw UsageError(fmt::format("'{}' must be text in quotes", key));
  return node.as_string()->get();
}

bool is_blank(const std::string& text) {
  return text.find_first_not_of(" \t\r\n") == std::string::npos;
}

std::string date_of(const toml::node& node) {
  std::string text = node.value_or(std::string());
  if (const auto date = node.value<toml::date>()) {
    text = fmt::format("{:04}-{:02}-{:02}", date->year, date->month, date->day);
  }
  constexpr std::string_view kForm = "0000-00-00";
  const bool has_form = std::ranges::equal(text, kForm, [](char c, char form) {
    return form == '0' ? c >= '0' && c <= '9' : c == form;
  });
  if (!has_form) throw UsageError("'expires' must be a date with no time, such as 2027-03-31");
  const auto day =
      std::chrono::year(std::stoi(text)) / std::stoi(text.substr(5)) / std::stoi(text.substr(8));
  if (!day.ok()) throw UsageError(fmt::format("there is no day {}", text));
  return text;
}

bool covers_everything(const Waiver& waiver) {
  const auto is_open = [](const std::vector<std::string>& globs) {
    return globs.empty() || std::ranges::any_of(globs, [](const std::string& glob) {
             return glob.find_first_not_of('*') == std::string::npos;
           });
  };
  return is_open(waiver.ops) && is_open(waiver.targets) && is_open(waiver.devices) &&
         is_open(waiver.properties) && is_open(waiver.kinds) && waiver.when.empty();
}

class Reader {
 public:
  explicit Reader(std::filesystem::path file) : file_(std::move(file)) {}

  std::vector<Waiver> read() {
    try {
      const std::string text = read_small_file(file_, "waiver file");
      check_keys_depth(text);
      return waivers_in(toml::parse(text));
    } catch (const toml::parse_error& error) {
      line_ = error.source().begin.line;
      throw UsageError(printable(fmt::format("{}: {}", place(), error.description())));
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", printable(place()), error.what()));
    }
  }

 private:
  [[nodiscard]] std::string place() const {
    return line_ == 0 ? file_.string() : fmt::format("{}:{}", file_.string(), line_);
  }

  /// The library limits how deep values nest, but recurses once for each part of a dotted key.
  void check_keys_depth(std::string_view text) {
    int dots = 0;
    for (std::size_t at = 0; at < text.size();) {
      const char c = text[at];
      if (c == '\n' || c == ',' || c == '=') dots = 0;
      if (c == '.' && ++dots >= kDeepestNesting) {
        line_ = 1 + std::ranges::count(text.substr(0, at), '\n');
        throw UsageError(
            fmt::format("a waiver file nests at most {} levels deep", kDeepestNesting));
      }
      at = c == '#' || c == '"' || c == '\'' ? end_of_text(text, at) : at + 1;
    }
  }

  /// Makes `node` the place of the next error.
  const toml::node& visit(const toml::node& node) {
    line_ = node.source().begin.line;
    return node;
  }
  const toml::node& visit(toml::node&&) = delete;

  std::vector<Waiver> waivers_in(const toml::table& root) {
    if (const toml::node* format = root.get("format");
        format != nullptr && visit(*format).value_exact<std::int64_t>() != kWaiverFormat) {
      throw UsageError(fmt::format("'format' must be the integer {}: this release reads no other",
                                   kWaiverFormat));
    }
    for (const auto& [key, node] : root) {
      visit(node);
      if (contains(kKeys, key.str())) {
        throw UsageError(fmt::format("'{}' must come after a line [[waiver]]", key.str()));
      }
      index_of_name("key", key.str(), {"waiver", "format"});
    }
    const toml::node* tables = root.get("waiver");
    if (tables == nullptr) return {};
    constexpr const char* kWrongForm = "each waiver starts with [[waiver]], in double brackets";
    if (!visit(*tables).is_array()) throw UsageError(kWrongForm);
    std::vector<Waiver> waivers;
    for (const toml::node& table : *tables->as_array()) {
      if (!visit(table).is_table()) throw UsageError(kWrongForm);
      waivers.push_back(waiver_in(*table.as_table()));
    }
    return waivers;
  }

  Waiver waiver_in(const toml::table& table) {
    Waiver waiver{.source = place()};
    for (const auto& [key, node] : table) set(waiver, key.str(), visit(node));
    visit(table);
    if (is_blank(waiver.reason)) throw UsageError("a waiver needs a 'reason'");
    if (covers_everything(waiver)) {
      throw UsageError(
          "this waiver would cover every failure; name an op, target, device, property, kind or "
          "when");
    }
    return waiver;
  }

  void set(Waiver& waiver, std::string_view key, const toml::node& node) {
    index_of_name("key", key, kKeys);
    if (key == "op" || key == "operator") {
      if (!waiver.ops.empty()) throw UsageError("'op' and 'operator' are one key; give it once");
      waiver.ops = globs_of(node, key);
    }
    if (key == "target") waiver.targets = globs_of(node, key);
    if (key == "device") waiver.devices = globs_of(node, key);
    if (key == "property") waiver.properties = globs_of(node, key);
    if (key == "kind") waiver.kinds = globs_of(node, key);
    if (key == "reason") waiver.reason = text_of(node, key);
    if (key == "link") waiver.link = text_of(node, key);
    if (key == "expires") waiver.expires = date_of(node);
    if (key == "when") {
      waiver.when = text_of(node, key);
      try {
        parse_condition(waiver.when);
      } catch (const UsageError& error) {
        throw UsageError(fmt::format("in 'when': {}", error.what()));
      }
    }
  }

  std::vector<std::string> globs_of(const toml::node& node, std::string_view key) {
    if (!node.is_array()) return {glob_of(node, key)};
    std::vector<std::string> globs;
    for (const toml::node& item : *node.as_array()) globs.push_back(glob_of(visit(item), key));
    if (globs.empty())
      throw UsageError(fmt::format("'{}' is empty; leave it out to mean any", key));
    return globs;
  }

  static std::string glob_of(const toml::node& node, std::string_view key) {
    std::string glob = text_of(node, key);
    if (is_blank(glob))
      throw UsageError(fmt::format("'{}' is empty; leave it out to mean any", key));
    if (glob.find('\0') != std::string::npos)
      throw UsageError(fmt::format("'{}' holds a NUL", key));
    if (key == "kind") require_match(key, glob, names_of(kFindingKinds));
    // A star may stand for the family and the colon at once.
    if (key == "device" && glob.find('*') >= glob.find(':')) {
      require_match(key, glob.substr(0, glob.find(':')), kDeviceFamilies);
    }
    return glob;
  }

  static inline const std::vector<std::string> kKeys{"op",       "operator", "target", "device",
                                                     "property", "kind",     "when",   "reason",
                                                     "link",     "expires"};

  std::filesystem::path file_;
  std::int64_t line_ = 0;
};

}  // namespace

std::vector<Waiver> read_waivers(const std::filesystem::path& file) {
  return Reader(file).read();
}

}  // namespace wavecheck
