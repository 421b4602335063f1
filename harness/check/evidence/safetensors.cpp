#include "harness/check/evidence/safetensors.hpp"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

#include "harness/case/case_json.hpp"

namespace wavecheck {
namespace {

static_assert(std::endian::native == std::endian::little, "bytes are written as they lie");

const char* stored_name(DType dtype) {
  switch (dtype) {
    case DType::f32: return "F32";
    case DType::f16: return "F16";
    case DType::bf16: return "BF16";
    case DType::u8: return "U8";
    case DType::i32: return "I32";
    case DType::i64: return "I64";
    case DType::boolean: return "BOOL";
    case DType::f64:
    case DType::c128: break;
  }
  return "F64";
}

}  // namespace

void write_safetensors(const TensorFile& contents, const std::filesystem::path& file) {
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
    header[name] = {{"dtype", stored_name(tensor.dtype)},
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
