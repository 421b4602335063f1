// JSON for plain structs that name their fields:
//
//   static void fields(auto& self, auto&& field) { field("name", self.name); }
//
// A key that is missing keeps its default, and an unknown one is passed over, so a stored record
// still opens once fields are added. An enum is stored by the name that `enum_names` gives it.
#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "harness/case/case_json.hpp"
#include "harness/case/names.hpp"

namespace wavecheck {

template <typename Type>
concept Record = requires { Type::fields(std::declval<Type&>(), [](const char*, auto&) {}); };

/// Members of one class, so that the overloads can call each other in any order. `read` throws
/// UsageError or Json::exception.
struct Records {
  template <typename Type>
  static Type parse(const Json& json) {
    Type value{};
    read(json, value);
    return value;
  }

  static Json write(const Case& subject) { return to_json(subject); }
  static void read(const Json& json, Case& subject) { subject = read_saved_case(json).subject; }

  template <typename Type>
  static Json write(const Type& value) {
    if constexpr (Record<Type>) {
      Json json = Json::object();
      Type::fields(value, [&](const char* key, const auto& field) { json[key] = write(field); });
      return json;
    } else if constexpr (std::is_enum_v<Type>) {
      return enum_names(value).at(static_cast<std::size_t>(value));
    } else {
      return value;
    }
  }
  template <typename Type>
  static void read(const Json& json, Type& value) {
    if constexpr (Record<Type>) {
      Type::fields(value, [&](const char* key, auto& field) {
        if (const auto found = json.find(key); found != json.end()) read(*found, field);
      });
    } else if constexpr (std::is_enum_v<Type>) {
      value = static_cast<Type>(index_of_name("word", json.get<std::string>(), enum_names(value)));
    } else if (std::is_floating_point_v<Type> && json.is_null()) {
      value = {};  // JSON has no word for a number that is not finite.
    } else {
      json.get_to(value);
    }
  }

  template <typename Item>
  static Json write(const std::optional<Item>& item) {
    return item ? write(*item) : Json();
  }
  template <typename Item>
  static void read(const Json& json, std::optional<Item>& item) {
    item = json.is_null() ? std::nullopt : std::optional(parse<Item>(json));
  }

  template <typename Item>
  static Json write(const std::vector<Item>& items) {
    Json json = Json::array();
    for (const Item& item : items) json.push_back(write(item));
    return json;
  }
  template <typename Item>
  static void read(const Json& json, std::vector<Item>& items) {
    items.clear();
    for (const Json& item : json) items.push_back(parse<Item>(item));
  }

  template <typename Item, typename Order>
  static Json write(const std::map<std::string, Item, Order>& items) {
    Json json = Json::object();
    for (const auto& [key, item] : items) json[key] = write(item);
    return json;
  }
  template <typename Item, typename Order>
  static void read(const Json& json, std::map<std::string, Item, Order>& items) {
    items.clear();
    for (const auto& item : json.items()) read(item.value(), items[item.key()]);
  }
};

}  // namespace wavecheck
