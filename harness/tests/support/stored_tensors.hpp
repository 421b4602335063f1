#pragma once

#include <cstdint>
#include <cstring>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "harness/case/host_tensor.hpp"

namespace wavecheck {

/// The bytes of a safetensors file, taken apart.
struct StoredTensors {
  explicit StoredTensors(const std::string& file) {
    std::memcpy(&header_bytes, file.substr(0, sizeof header_bytes).data(), sizeof header_bytes);
    header = nlohmann::json::parse(file.substr(sizeof header_bytes, header_bytes));
    metadata = header["__metadata__"];
    header.erase("__metadata__");
    data = file.substr(sizeof header_bytes + header_bytes);
  }

  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> keys;
    for (const auto& entry : header.items()) keys.push_back(entry.key());
    return keys;
  }

  [[nodiscard]] HostTensor tensor(const std::string& name, DType dtype) const {
    const nlohmann::json& entry = header.at(name);
    HostTensor result(dtype, entry["shape"].get<Integers>());
    const std::size_t begin = entry["data_offsets"][0];
    if (entry["data_offsets"][1] != begin + result.bytes.size())
      throw std::runtime_error(name + " has another size");
    std::copy_n(data.begin() + static_cast<std::ptrdiff_t>(begin), result.bytes.size(),
                reinterpret_cast<char*>(result.bytes.data()));
    return result;
  }

  std::uint64_t header_bytes = 0;
  nlohmann::json header;
  nlohmann::json metadata;
  std::string data;
};

}  // namespace wavecheck
