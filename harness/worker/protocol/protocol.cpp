#include "harness/worker/protocol/protocol.hpp"

#include "harness/case/records.hpp"

namespace wavecheck::protocol {

Strength strength_of(const Source& source) {
  const Seed* seed = std::get_if<Seed>(&source);
  return seed != nullptr ? seed->strength() : std::get<Case>(source).strength;
}

std::string encode(const Request& request) {
  return json_text(Wire::write(request));
}

std::string encode(const Response& response) {
  return json_text(Wire::write(response));
}

Request decode_request(const std::string& line) {
  return Wire::parse<Request>(parse_json(line));
}

Response decode_response(const std::string& line) {
  return Wire::parse<Response>(parse_json(line));
}

}  // namespace wavecheck::protocol
