#include "harness/case/case_json.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "harness/base/names.hpp"
#include "harness/base/text.hpp"

namespace wavecheck {
namespace {

/// A place in a document that knows its own path, so that every complaint can name it.
class Node {
 public:
  Node(const Json& json, std::string path) : json_(&json), path_(std::move(path)) {}

  [[nodiscard]] bool has(const char* key) const { return json_->contains(key); }

  [[nodiscard]] Node operator[](const std::string& key) const {
    const std::string path = path_.empty() ? key : path_ + "." + key;
    if (!json_->contains(key)) refuse(fmt::format("\"{}\" is missing", printable(path)));
    return {json_->at(key), path};
  }

  [[nodiscard]] std::vector<std::string> keys() const {
    expect(json_->is_object(), "an object");
    std::vector<std::string> keys;
    for (const auto& item : json_->items()) keys.push_back(item.key());
    return keys;
  }

  /// A misspelt key would otherwise change the case silently.
  void allow_keys(const std::vector<std::string>& allowed) const {
    for (const std::string& key : keys()) {
      if (!contains(allowed, key)) (*this)[key].refuse(unknown_name("key", key, allowed).what());
    }
  }

  [[nodiscard]] std::vector<Node> entries() const {
    expect(json_->is_array(), "a list");
    std::vector<Node> entries;
    for (const Json& entry : *json_) {
      entries.emplace_back(entry, fmt::format("{}[{}]", path_, entries.size()));
    }
    return entries;
  }

  void read(std::string& text) const {
    expect(json_->is_string(), "text");
    text = json_->get<std::string>();
  }
  void read(bool& flag) const {
    expect(json_->is_boolean(), "true or false");
    flag = json_->get<bool>();
  }
  void read(std::int64_t& number) const {
    const bool too_large = json_->is_number_unsigned() && json_->get<std::uint64_t>() > INT64_MAX;
    expect(is_whole() && !too_large, "a 64-bit integer");
    number = json_->get<std::int64_t>();
  }
  void read(std::uint32_t& number) const {
    const auto wide = as<std::int64_t>();
    expect(std::in_range<std::uint32_t>(wide), "an integer from 0 to 4294967295");
    number = static_cast<std::uint32_t>(wide);
  }
  void read(Value& value) const {
    if (json_->is_array()) {
      value = as<Integers>();
    } else if (json_->is_boolean()) {
      value = std::int64_t{as<bool>() ? 1 : 0};
    } else if (json_->is_string()) {
      value = as<std::string>();
    } else if (json_->is_number_float()) {
      value = json_->get<double>();
    } else {
      expect(json_->is_number(), "a number, a list of integers or text");
      value = as<std::int64_t>();
    }
  }
  void read(DType& dtype) const { dtype = static_cast<DType>(choice("dtype", enum_names(dtype))); }
  void read(ValueMode& mode) const {
    mode = static_cast<ValueMode>(choice("value mode", value_mode_names()));
  }
  void read(Strength& strength) const {
    strength = static_cast<Strength>(choice("strength", strength_names()));
  }
  void read(AxisLayout& axis) const {
    allow_keys({"step", "pad", "expanded", "unit_stride", "far_stride"});
    optional("step", axis.step);
    optional("pad", axis.pad);
    optional("expanded", axis.expanded);
    optional("unit_stride", axis.unit_stride);
    optional("far_stride", axis.far_stride);
  }
  void read(TensorSpec& tensor) const {
    allow_keys({"dtype", "shape", "order", "axes", "offset"});
    if (has("dtype") || has("shape")) {
      (*this)["dtype"].read(tensor.dtype);
      (*this)["shape"].read(tensor.shape);
    }
    optional("order", tensor.layout.order);
    optional("axes", tensor.layout.axes);
    optional("offset", tensor.layout.offset);
  }
  template <typename Item>
  void read(std::vector<Item>& list) const {
    for (const Node& entry : entries()) entry.read(list.emplace_back());
  }
  template <typename Item>
  void read(std::map<std::string, Item, std::less<>>& map) const {
    for (const std::string& key : keys()) (*this)[key].read(map[key]);
  }

  template <typename Type>
  [[nodiscard]] Type as() const {
    Type value{};
    read(value);
    return value;
  }
  template <typename Type>
  void optional(const char* key, Type& value) const {
    if (has(key)) (*this)[key].read(value);
  }

  [[noreturn]] void refuse(const std::string& cause) const { throw BadValue(path_, cause); }

 private:
  [[nodiscard]] bool is_whole() const {
    return json_->is_number_integer() ||
           (json_->is_number_float() && whole_number(json_->get<double>()).has_value());
  }

  [[nodiscard]] std::size_t choice(const char* what, const std::vector<std::string>& known) const {
    const auto name = as<std::string>();
    if (!contains(known, name)) refuse(unknown_name(what, name, known).what());
    return index_of_name(what, name, known);
  }

  void expect(bool holds, std::string_view wanted) const {
    if (holds) return;
    refuse(fmt::format("{} must be {}", path_.empty() ? "a case" : '"' + printable(path_) + '"',
                       wanted));
  }

  const Json* json_;
  std::string path_;
};

/// Defaults are left out, which keeps files readable and tokens short.
template <typename Type>
void put(Json& json, const char* key, const Type& value, const Type& usual = {}) {
  if (value != usual) json[key] = value;
}

Json to_json(const Values& values) {
  Json json = Json::object();
  for (const auto& [name, value] : values) {
    json[name] = std::visit([](const auto& held) { return Json(held); }, value);
  }
  return json;
}

Json to_json(const TensorSpec& tensor) {
  Json json{{"dtype", name_of(tensor.dtype)}, {"shape", tensor.shape}};
  put(json, "order", tensor.layout.order);
  const AxisLayout plain;
  for (const AxisLayout& axis : tensor.layout.axes) {
    Json& entry = json["axes"].emplace_back(Json::object());
    put(entry, "step", axis.step, plain.step);
    put(entry, "pad", axis.pad);
    put(entry, "expanded", axis.expanded);
    put(entry, "unit_stride", axis.unit_stride, plain.unit_stride);
    put(entry, "far_stride", axis.far_stride);
  }
  put(json, "offset", tensor.layout.offset);
  return json;
}

const std::vector<std::string> kCaseKeys{
    "format", "op",       "dims",      "attributes",    "types",  "tensors",
    "values", "strength", "data_seed", "schedule_seed", "literal"};

Case read_case(const Node& node) {
  Case subject;
  node["op"].read(subject.op);
  node["dims"].read(subject.dims);
  for (auto& [name, extent] : subject.dims) {
    if (std::holds_alternative<double>(extent)) extent = node["dims"][name].as<std::int64_t>();
  }
  node.optional("attributes", subject.attributes);
  node.optional("types", subject.types);
  if (node.has("tensors")) {
    for (const std::string& name : node["tensors"].keys()) {
      TensorSpec& tensor = subject.tensors.emplace_back();
      tensor.name = name;
      node["tensors"][name].read(tensor);
    }
  }
  node.optional("values", subject.values);
  node.optional("strength", subject.strength);
  node.optional("data_seed", subject.data_seed);
  node.optional("schedule_seed", subject.schedule_seed);
  node.optional("literal", subject.literal);
  if (node.has("against")) {
    for (const Node& other : node["against"].entries()) {
      other.allow_keys(kCaseKeys);
      subject.against.push_back(read_case(other));
    }
  }
  return subject;
}

}  // namespace

Json to_json(const Case& subject) {
  Json json{{"format", kCaseFormat}, {"op", subject.op}, {"dims", to_json(subject.dims)}};
  put(json, "attributes", to_json(subject.attributes), Json::object());
  for (const auto& [name, dtype] : subject.types) json["types"][name] = name_of(dtype);
  for (const TensorSpec& tensor : subject.tensors) json["tensors"][tensor.name] = to_json(tensor);
  put(json, "values", name_of(subject.values), name_of(ValueMode::normal));
  put(json, "strength", name_of(subject.strength), name_of(Strength::ordinary));
  put(json, "data_seed", subject.data_seed);
  put(json, "schedule_seed", subject.schedule_seed);
  put(json, "literal", subject.literal);
  for (const Case& neighbour : subject.against) json["against"].push_back(to_json(neighbour));
  return json;
}

Json to_json(const SavedCase& saved) {
  Json json = to_json(saved.subject);
  Json found;
  Setup::fields(saved.setup, [&](const char* key, const auto& value) { put(found, key, value); });
  put(found, "property", saved.property);
  put(found, "kind", saved.kind);
  put(json, "found", found);
  put(json, "note", saved.note);
  put(json, "devices", saved.devices);
  return json;
}

SavedCase read_saved_case(const Json& json) {
  const Node root(json, "");
  // The format comes first: a newer one may have keys that this release does not know.
  if (contains(root.keys(), "findings")) {
    throw UsageError("this is a report, not a case; replay a token from it, or a file in cases/");
  }
  if (const auto format = root["format"].as<std::int64_t>(); format != kCaseFormat) {
    root["format"].refuse(fmt::format(
        "case format {} is not one that this release reads (it writes {})", format, kCaseFormat));
  }
  std::vector<std::string> keys = kCaseKeys;
  keys.insert(keys.end(), {"against", "found", "note", "devices"});
  root.allow_keys(keys);
  SavedCase saved{read_case(root)};
  if (root.has("found")) {
    const Node found = root["found"];
    found.allow_keys({"target", "device", "limits", "runtime", "allow_race", "fail_on_warnings",
                      "property", "kind"});
    Setup::fields(saved.setup, [&](const char* key, auto& value) { found.optional(key, value); });
    found.optional("property", saved.property);
    found.optional("kind", saved.kind);
  }
  root.optional("note", saved.note);
  root.optional("devices", saved.devices);
  return saved;
}

std::optional<std::int64_t> whole_number(double real) {
  // Past this, the digits that were written may not be those that the double holds.
  constexpr double kLargestExact = 0x1p53;
  if (std::abs(real) >= kLargestExact || real != std::floor(real)) return std::nullopt;
  return static_cast<std::int64_t>(real);
}

Value read_value(const Json& json) {
  return Node(json, "a value").as<Value>();
}

Json parse_json(std::string_view text, bool allows_comments) {
  return Json::parse(text, nullptr, /*allow_exceptions=*/true, allows_comments);
}

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace wavecheck
