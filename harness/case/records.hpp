// JSON for plain structs that list their fields, as WAVECHECK_FIELDS does.
#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "harness/base/names.hpp"
#include "harness/case/case_json.hpp"

namespace wavecheck {

template <typename Type>
concept Record = requires { Type::fields(std::declval<Type&>(), [](const char*, auto&) {}); };

/// What an error calls a value of the enum.
template <typename Enum>
inline constexpr const char* kEnumNoun = "word";

/// Members of one class, so that the overloads can call each other in any order. `read` throws
/// UsageError or Json::exception.
template <bool kIsKeyed>
struct Codec {
  template <typename Type>
  static Type parse(const Json& json) {
    Type value{};
    read(json, value);
    return value;
  }

  static Json write(const Case& subject) { return to_json(subject); }
  static void read(const Json& json, Case& subject) { subject = read_saved_case(json).subject; }
  static void read(const Json& json, Value& value) { value = read_value(json); }

  template <typename Type>
  static Json write(const Type& value) {
    if constexpr (Record<Type>) {
      Json json = kIsKeyed ? Json::object() : Json::array();
      Type::fields(value, [&](const char* key, const auto& field) {
        if constexpr (kIsKeyed) {
          json[key] = write(field);
        } else if constexpr (requires { field.empty(); }) {
          json.push_back(field.empty() ? Json() : write(field));
        } else {
          json.push_back(write(field));
        }
      });
      return json;
    } else if constexpr (std::is_enum_v<Type> && kIsKeyed) {
      return enum_names(value).at(static_cast<std::size_t>(value));
    } else {
      return value;
    }
  }

  template <typename Type>
  static void read(const Json& json, Type& value) {
    if constexpr (Record<Type>) {
      std::size_t next = 0;
      Type::fields(value, [&](const char* key, auto& field) {
        if constexpr (kIsKeyed) {
          if (const auto found = json.find(key); found != json.end()) read(*found, field);
        } else if (const Json& item = json.at(next++); !item.is_null()) {
          read(item, field);
        }
      });
    } else if constexpr (std::is_enum_v<Type> && kIsKeyed) {
      value = static_cast<Type>(
          index_of_name(kEnumNoun<Type>, json.get<std::string>(), enum_names(value)));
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

  template <typename... Kinds>
  static Json write(const std::variant<Kinds...>& choice) {
    return Json::array(
        {choice.index(), std::visit([](const auto& held) { return write(held); }, choice)});
  }

  template <typename... Kinds>
  static void read(const Json& json, std::variant<Kinds...>& choice) {
    const auto held = json.at(0).get<std::size_t>();
    std::size_t index = 0;
    ((index++ == held ? read(json.at(1), choice.template emplace<Kinds>()) : void()), ...);
  }
};

/// For what is stored. A key that is missing keeps its default, and an unknown one is passed over,
/// so a record still opens once fields are added. An enum goes by the name that `enum_names` gives.
using Records = Codec<true>;

/// For two programs of one build. Fields go by their place, and enums by number, which is quicker.
using Wire = Codec<false>;

}  // namespace wavecheck
