#include "harness/runner/protocol.hpp"

#include "harness/case/records.hpp"

namespace wavecheck::protocol {
namespace {

/// The fields of each message, in the order in which they travel.
template <typename Message>
auto fields(Message& m) {
  using Type = std::remove_const_t<Message>;
  if constexpr (std::is_same_v<Type, Seed>) {
    return std::tie(m.op, m.bits, m.cap.extent, m.cap.rank, m.theme);
  } else if constexpr (std::is_same_v<Type, Move>) {
    return std::tie(m.result, m.condition, m.is_particular);
  } else if constexpr (std::is_same_v<Type, Open>) {
    return std::tie(m.setup, m.modules, m.wanted, m.counts_blocks);
  } else if constexpr (std::is_same_v<Type, Resolve> || std::is_same_v<Type, Weigh>) {
    return std::tie(m.source);
  } else if constexpr (std::is_same_v<Type, Check>) {
    return std::tie(m.sources, m.properties);
  } else if constexpr (std::is_same_v<Type, Shrink>) {
    return std::tie(m.subject);
  } else if constexpr (std::is_same_v<Type, CheckConventionally> || std::is_same_v<Type, Warm>) {
    return std::tie(m.op);
  } else if constexpr (std::is_same_v<Type, Emit>) {
    return std::tie(m.subject, m.verdict);
  } else if constexpr (std::is_same_v<Type, Witness>) {
    return std::tie(m.subject, m.verdict, m.file, m.calls_target);
  } else if constexpr (std::is_same_v<Type, Describe>) {
    return std::tie();
  } else if constexpr (std::is_same_v<Type, Entry>) {
    return std::tie(m.name, m.summary, m.properties, m.is_timed, m.streams, m.has_own_cases,
                    m.dtypes, m.owes_gradient, m.tensors, m.dims, m.attributes);
  } else if constexpr (std::is_same_v<Type, Catalog>) {
    return std::tie(m.operators, m.properties, m.libtorch, m.implemented, m.product, m.runtime,
                    m.wave_size, m.runs_samples, m.filling_bits, m.needs_warming, m.models_cost,
                    m.bus_address, m.free_bytes);
  } else if constexpr (std::is_same_v<Type, Progress>) {
    return std::tie(m.property, m.pass, m.weight);
  } else if constexpr (std::is_same_v<Type, Checked>) {
    return std::tie(m.verdict, m.traits, m.healthy, m.blocks, m.work, m.dtype, m.launched_nothing);
  } else if constexpr (std::is_same_v<Type, Refusal>) {
    return std::tie(m.cause, m.message);
  }
}

template <typename Type>
concept Listed = !std::is_void_v<decltype(fields(std::declval<Type&>()))>;

/// Members of one class, so that the overloads can call each other in any order.
struct Codec {
  template <typename Plain>
  static Json write(const Plain& value) {
    if constexpr (std::is_enum_v<Plain>) {
      return value;
    } else {
      return Records::write(value);
    }
  }
  template <typename Plain>
  static void read(const Json& json, Plain& value) {
    if constexpr (std::is_enum_v<Plain>) {
      json.get_to(value);
    } else {
      Records::read(json, value);
    }
  }

  /// Every case has one, so it goes without its keys, and with a null for each empty field.
  static Json write(const Verdict& verdict) {
    Json json = Json::array();
    Verdict::fields(verdict, [&](const char* /*key*/, const auto& field) {
      bool is_empty = false;
      if constexpr (requires { field.empty(); }) is_empty = field.empty();
      json.push_back(is_empty ? Json() : Records::write(field));
    });
    return json;
  }
  static void read(const Json& json, Verdict& verdict) {
    std::size_t next = 0;
    Verdict::fields(verdict, [&](const char* /*key*/, auto& field) {
      if (const Json& item = json.at(next++); !item.is_null()) Records::read(item, field);
    });
  }

  template <Listed Message>
  static Json write(const Message& message) {
    Json json = Json::array();
    std::apply([&](const auto&... field) { (json.push_back(write(field)), ...); }, fields(message));
    return json;
  }
  template <Listed Message>
  static void read(const Json& json, Message& message) {
    [[maybe_unused]] std::size_t next = 0;
    std::apply([&](auto&... field) { (read(json.at(next++), field), ...); }, fields(message));
  }

  template <typename Item>
  static Json write(const std::vector<Item>& items) {
    Json json = Json::array();
    for (const Item& item : items) json.push_back(write(item));
    return json;
  }
  template <typename Item>
  static void read(const Json& json, std::vector<Item>& items) {
    for (const Json& item : json) read(item, items.emplace_back());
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

template <typename Message>
Message decode(const std::string& line) {
  Message message;
  Codec::read(Json::parse(line), message);
  return message;
}

}  // namespace

Strength strength_of(const Source& source) {
  const Seed* seed = std::get_if<Seed>(&source);
  return seed != nullptr ? seed->strength() : std::get<Case>(source).strength;
}

std::string encode(const Request& request) {
  return json_text(Codec::write(request));
}

std::string encode(const Response& response) {
  return json_text(Codec::write(response));
}

Request decode_request(const std::string& line) {
  return decode<Request>(line);
}

Response decode_response(const std::string& line) {
  return decode<Response>(line);
}

}  // namespace wavecheck::protocol
