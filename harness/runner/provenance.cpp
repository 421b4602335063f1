#include "harness/runner/provenance.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <memory>

#include "harness/base/configured.hpp"
#include "harness/base/errors.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/runner/process.hpp"

namespace wavecheck {
namespace {

namespace fs = std::filesystem;

std::string sha256_of(const std::string& file) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> hash(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::ifstream stream(file, std::ios::binary);
  std::array<char, 1 << 16> chunk;
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  bool works = EVP_DigestInit(hash.get(), EVP_sha256()) == 1;
  while (works && stream.read(chunk.data(), chunk.size()).gcount() > 0)
    works = EVP_DigestUpdate(hash.get(), chunk.data(), stream.gcount()) == 1;
  if (!works || !stream.eof() || EVP_DigestFinal(hash.get(), digest.data(), nullptr) != 1)
    throw Unavailable("cannot take the SHA-256 of " + printable(file));
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

/// PyTorch's libraries take seconds, so a hash is kept until its file changes. A small file takes a
/// millisecond, and may be rewritten within one tick of its dates.
std::string remembered_sha256_of(const std::string& file) {
  constexpr off_t kLeastKeptBytes = 1 << 20;
  struct stat status{};
  if (stat(file.c_str(), &status) != 0 || status.st_size < kLeastKeptBytes) return sha256_of(file);
  // No tool can put back the date of the last change to the inode.
  const std::string stamp = fmt::format("{} {} {} {}.{}", file, status.st_ino, status.st_size,
                                        status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  const fs::path entry =
      fmt::format("{}/digests/{:016x}", kConfigured.build_folder, hash_text(stamp));
  std::string digits;
  std::ifstream(entry) >> digits;
  if (digits.size() == 2 * SHA256_DIGEST_LENGTH) return digits;  // Another run may be writing it.
  digits = sha256_of(file);
  std::error_code read_only;
  fs::create_directories(entry.parent_path(), read_only);
  std::ofstream(entry) << digits;
  return digits;
}

}  // namespace

Build identified(Build build) {
  // Asked now and not at build time, so that a commit rebuilds nothing.
  static const std::string commit =
      output_of({kConfigured.python, "-IS",
                 fs::path(kConfigured.source_folder) / "harness/python/wavecheck/checkout.py"});
  build.components.insert(build.components.begin(), {"wavecheck", kConfigured.version, commit});
  std::erase_if(build.files, [](const LoadedFile& file) {
    std::error_code ignored;
    return !fs::is_regular_file(file.path, ignored) || access(file.path.c_str(), R_OK) != 0;
  });
  for (LoadedFile& file : build.files) file.sha256 = remembered_sha256_of(file.path);
  return build;
}

}  // namespace wavecheck
