#include "harness/case/token.hpp"

#include <fmt/format.h>

#include <cctype>
#include <nlohmann/json.hpp>

#include "harness/base/errors.hpp"
#include "harness/base/hash.hpp"

namespace wavecheck {
namespace {

constexpr std::string_view kPrefix = "wc1.";
constexpr std::string_view kAlphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
/// The CBOR reader recurses, so the length also bounds its depth.
constexpr std::size_t kLongestToken = 16384;

/// Regroups a stream of `from`-bit digits into `to`-bit digits. Bits left over make a last digit if
/// `pad` is set, and are dropped if not.
std::vector<std::uint8_t> regroup(const std::vector<std::uint8_t>& digits, unsigned from,
                                  unsigned to, bool pad) {
  std::vector<std::uint8_t> result;
  const unsigned mask = (1U << to) - 1;
  unsigned pending = 0;
  unsigned count = 0;
  for (const std::uint8_t digit : digits) {
    pending = pending << from | digit;
    for (count += from; count >= to; count -= to) result.push_back(pending >> (count - to) & mask);
  }
  if (pad && count > 0) result.push_back(pending << (to - count) & mask);
  return result;
}

std::string sealed(std::string_view body) {
  return fmt::format("{}.{:08x}", body, static_cast<std::uint32_t>(hash_text(body)));
}

}  // namespace

std::string encode_token(const SavedCase& saved) {
  Json json = to_json(saved);
  Json layouts = Json::object();
  for (const auto& [name, tensor] : json["tensors"].items()) {
    tensor.erase("dtype");
    tensor.erase("shape");
    if (!tensor.empty()) layouts[name] = tensor;
  }
  json["tensors"] = layouts;
  std::string body(kPrefix);
  for (const std::uint8_t digit : regroup(Json::to_cbor(json), 8, 6, true))
    body += kAlphabet[digit];
  return sealed(body);
}

bool looks_like_token(std::string_view text) {
  if (!text.starts_with("wc")) return false;
  const std::size_t dot = text.find_first_not_of("0123456789", 2);
  return dot != std::string_view::npos && dot > 2 && text[dot] == '.';
}

SavedCase decode_token(std::string_view text) {
  std::string token(text);
  std::erase_if(token, [](char c) { return std::isspace(static_cast<unsigned char>(c)) != 0; });
  if (token.size() > kLongestToken) throw UsageError("damaged token: it is too long to be one");
  const std::string body = token.substr(0, token.rfind('.'));
  if (token != sealed(body)) {
    throw UsageError("damaged token: its checksum does not match; copy the whole line again");
  }
  if (!body.starts_with(kPrefix))
    throw UsageError("the token is from a newer release of wavecheck");
  std::vector<std::uint8_t> digits;
  for (const char c : body.substr(kPrefix.size())) digits.push_back(kAlphabet.find(c));
  Json json;
  try {
    json = Json::from_cbor(regroup(digits, 6, 8, false));
  } catch (const Json::exception&) {
    throw UsageError("damaged token: it does not hold a case");
  }
  return read_saved_case(json);
}

}  // namespace wavecheck
