#include "harness/case/case_file.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "harness/base/errors.hpp"
#include "harness/base/text.hpp"

namespace wavecheck {
namespace {

/// A case is a few hundred bytes and four levels deep. Far past that, the file is something else.
constexpr std::size_t kLargestFile = std::size_t{1} << 20U;
constexpr std::size_t kDeepestNesting = 16;
/// The time to read an object grows with the square of its keys, and each value has a path.
constexpr std::size_t kMostValues = 10000;
constexpr std::size_t kMostKeys = 1000;
constexpr std::size_t kLongestKey = 200;

/// A first reading that builds nothing. It holds a file to the limits, and notes the line of each
/// value, which the library does not keep.
class Outline final : public Json::json_sax_t {
 public:
  explicit Outline(const std::string& text) : text_(text), stream_(text) {}

  /// Throws UsageError for a fault on `line()`.
  void read() {
    Json::sax_parse(stream_, this, Json::input_format_t::json, /*strict=*/true,
                    /*ignore_comments=*/true);
    // The library takes a NUL for the end.
    if (const std::size_t nul = text_.find('\0'); nul != std::string::npos) {
      advance_to(nul);
      throw UsageError("it holds a NUL byte");
    }
  }

  [[nodiscard]] std::int64_t line() const { return line_; }
  /// 0 if the file has no such path.
  [[nodiscard]] std::int64_t line_of(const std::string& path) const {
    const auto found = lines_.find(path);
    return found == lines_.end() ? 0 : found->second;
  }

  bool null() override { return value(); }
  bool boolean(bool /*flag*/) override { return value(); }
  bool number_integer(number_integer_t /*number*/) override { return value(); }
  bool number_unsigned(number_unsigned_t /*number*/) override { return value(); }
  bool number_float(number_float_t /*number*/, const string_t& /*text*/) override {
    return value();
  }
  bool string(string_t& /*text*/) override { return value(); }
  bool binary(binary_t& /*bytes*/) override { return value(); }
  bool start_object(std::size_t /*size*/) override { return open(false); }
  bool start_array(std::size_t /*size*/) override { return open(true); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    advance();
    if (name.size() > kLongestKey) {
      throw UsageError(fmt::format("a key is at most {} bytes long", kLongestKey));
    }
    if (open_.back().keys.size() == kMostKeys) {
      throw UsageError(fmt::format("an object has at most {} keys", kMostKeys));
    }
    if (!open_.back().keys.insert(name).second) {
      throw UsageError(fmt::format("the key {} is given twice", json_text(name)));
    }
    path_ = open_.back().path.empty() ? name : open_.back().path + "." + name;
    lines_.emplace(path_, line_);
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    advance();
    std::string_view what = error.what();  // "[json.exception.NAME] WHERE - what went wrong"
    const std::size_t dash = what.find(" - ");
    what.remove_prefix(dash == std::string_view::npos ? what.find("] ") + 2 : dash + 3);
    constexpr std::size_t kLongestComplaint = 200;
    throw UsageError("not valid JSON: " + printable(what.substr(0, kLongestComplaint)));
  }

 private:
  struct Container {
    std::string path;
    bool is_list;
    std::size_t entries = 0;
    std::set<std::string> keys = {};
  };

  /// To the last character that was read, which after a number may be the line's end.
  void advance() {
    const std::streamoff read = stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    if (read > 0) advance_to(read - 1);
  }

  void advance_to(std::size_t position) {
    for (; counted_ < position; ++counted_) line_ += text_[counted_] == '\n' ? 1 : 0;
  }

  bool value() {
    advance();
    if (++values_ > kMostValues) {
      throw UsageError(fmt::format("a case file holds at most {} values", kMostValues));
    }
    if (!open_.empty() && open_.back().is_list) {
      path_ = fmt::format("{}[{}]", open_.back().path, open_.back().entries++);
    }
    lines_.emplace(path_, line_);
    return true;
  }

  bool open(bool is_list) {
    value();
    if (open_.size() == kDeepestNesting) {
      throw UsageError(fmt::format("a case file nests at most {} levels deep", kDeepestNesting));
    }
    open_.push_back({path_, is_list});
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  std::string_view text_;
  std::istringstream stream_;
  std::size_t counted_ = 0;
  std::int64_t line_ = 1;
  std::size_t values_ = 0;
  std::string path_;
  std::vector<Container> open_;
  std::map<std::string, std::int64_t> lines_;
};

std::string place(const std::filesystem::path& file, std::int64_t line) {
  return printable(file.string()) + (line == 0 ? "" : fmt::format(":{}", line));
}

/// What a complaint is about: its first word in quotes, or else its first word.
std::string subject_of(std::string_view complaint) {
  const std::size_t quote = complaint.find_first_of("'\"");
  if (quote != std::string_view::npos) complaint.remove_prefix(quote + 1);
  return std::string(complaint.substr(0, complaint.find_first_of(" '\"")));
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
  const auto at = [&](std::int64_t line, const UsageError& error) {
    return UsageError(fmt::format("{}: {}", place(file, line), error.what()));
  };
  std::string text;
  try {
    text = read_small_file(file, "case file");
  } catch (const UsageError& error) {
    throw at(0, error);
  }
  Outline outline(text);
  try {
    outline.read();
  } catch (const UsageError& error) {
    throw at(outline.line(), error);
  }
  try {
    return read_saved_case(parse_json(text, /*allows_comments=*/true));
  } catch (const BadValue& error) {
    throw at(outline.line_of(error.path()), error);
  } catch (const UsageError& error) {
    throw at(0, error);
  }
}

std::string place_of_complaint(const std::filesystem::path& file, std::string_view complaint) {
  // A pipe cannot be read twice.
  if (std::error_code error; !std::filesystem::is_regular_file(file, error)) return place(file, 0);
  try {
    const std::string text = read_small_file(file, "case file");
    Outline outline(text);
    outline.read();
    for (const char* section : {"dims.", "attributes.", "types.", "tensors.", ""}) {
      const std::int64_t line = outline.line_of(section + subject_of(complaint));
      if (line > 0) return place(file, line);
    }
    return place(file, 0);
  } catch (const UsageError&) {
    return place(file, 0);  // It has changed since it was read.
  }
}

std::string case_file_text(const SavedCase& saved) {
  return object_text(to_json(saved), "") + "\n";
}

}  // namespace wavecheck
