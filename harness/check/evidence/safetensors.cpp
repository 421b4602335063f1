#include "harness/check/evidence/safetensors.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "harness/case/case_json.hpp"

namespace wavecheck {
namespace {

static_assert(std::endian::native == std::endian::little, "bytes are written as they lie");

/// In the order of DType. Readers lack the two `fnuz` types, whose values fp16 holds exactly.
constexpr std::array kStoredNames{"F32", "F16", "BF16",    "F64", "U8",      "I32",
                                  "I64", "F64", "BOOL",    "I8",  "I16",     "U16",
                                  "U32", "U64", "F8_E4M3", "F16", "F8_E5M2", "F16"};
static_assert(kStoredNames.size() == kDTypes.size());

}  // namespace

void write_safetensors(TensorFile contents, const std::filesystem::path& file) {
  for (auto& [name, tensor] : contents.tensors) {
    if (tensor.dtype == DType::e4m3fnuz || tensor.dtype == DType::e5m2fnuz)
      tensor = {DType::f16, tensor.shape, tensor.widened()};
  }
  // The format allows no gaps. With the widest first, every tensor is aligned all the same.
  std::vector<const HostTensors::value_type*> order;
  for (const auto& entry : contents.tensors) order.push_back(&entry);
  std::ranges::stable_sort(order, std::greater(),
                           [](const auto* entry) { return size_of(entry->second.dtype); });

  Json header{{"__metadata__", contents.metadata}};
  std::size_t offset = 0;
  for (const auto* entry : order) {
    const auto& [name, tensor] = *entry;
    Integers shape = tensor.shape;
    if (tensor.dtype == DType::c128) shape.push_back(2);
    header[name] = {{"dtype", kStoredNames.at(static_cast<std::size_t>(tensor.dtype))},
                    {"shape", shape},
                    {"data_offsets", {offset, offset + tensor.bytes.size()}}};
    offset += tensor.bytes.size();
  }
  std::string text = json_text(header);
  text.append(-text.size() % sizeof(double), ' ');
  const std::uint64_t length = text.size();

  const std::filesystem::path partial = file.string() + ".partial";
  std::ofstream stream(partial, std::ios::binary);
  const auto put = [&](const void* bytes, std::size_t size) {
    stream.write(static_cast<const char*>(bytes), static_cast<std::streamsize>(size));
  };
  put(&length, sizeof length);
  put(text.data(), text.size());
  for (const auto* entry : order) put(entry->second.bytes.data(), entry->second.bytes.size());
  stream.close();

  std::error_code error;
  if (stream) {
    std::filesystem::rename(partial, file, error);
  } else {
    error.assign(errno == 0 ? EIO : errno, std::generic_category());
  }
  if (!error) return;
  std::error_code ignored;
  std::filesystem::remove(partial, ignored);
  throw std::system_error(error);
}

}  // namespace wavecheck
