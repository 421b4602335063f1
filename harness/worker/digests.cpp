#include "harness/worker/digests.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <span>

#include "harness/case/hash.hpp"
#include "harness/worker/shell.hpp"

namespace wavecheck {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kDigits = 64;
/// A smaller file is hashed in a millisecond, and may be rewritten within one tick of its dates.
constexpr off_t kLeastCachedBytes = 1 << 20;
/// Keeps a command within the 128 KiB that Linux allows one argument.
constexpr std::size_t kCommandBytes = 1 << 16;

/// Where the hash of the file, as it is now, is kept. Empty if it is not worth keeping.
fs::path cache_entry(const std::string& file, const fs::path& cache) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0 || status.st_size < kLeastCachedBytes) return {};
  // No tool can put back the date of the last change to the inode.
  const std::string stamp = fmt::format("{} {} {} {}.{}", file, status.st_ino, status.st_size,
                                        status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  return cache / fmt::format("{:016x}", hash_text(stamp));
}

struct Wanted {
  LoadedFile* file;
  fs::path entry;
};

/// Hashes as many as fit in one command, and returns the others.
std::span<const Wanted> hash_some(std::span<const Wanted> wanted) {
  std::string words;
  std::size_t count = 0;
  for (; count < wanted.size() && words.size() < kCommandBytes; ++count)
    words += " " + sh_word(fs::absolute(wanted[count].file->path));
  // OpenSSL is several times as fast as some builds of coreutils.
  for (const char* program : {"openssl dgst -sha256 -r", "sha256sum"}) {
    const std::vector<std::string> lines = output_of(program + words);
    if (lines.size() != count) continue;
    for (std::size_t i = 0; i < count; ++i) {
      // A backslash says that the name after the hash is escaped.
      wanted[i].file->sha256 = lines[i].substr(lines[i].starts_with('\\') ? 1 : 0, kDigits);
      if (!wanted[i].entry.empty()) std::ofstream(wanted[i].entry) << wanted[i].file->sha256;
    }
    break;
  }
  return wanted.subspan(count);
}

}  // namespace

void add_digests(std::vector<LoadedFile>& files, const fs::path& cache) {
  std::error_code ignored;
  std::erase_if(files, [&](const LoadedFile& file) {
    return !fs::is_regular_file(file.path, ignored) || access(file.path.c_str(), R_OK) != 0;
  });
  fs::create_directories(cache, ignored);
  std::vector<Wanted> wanted;
  for (LoadedFile& file : files) {
    fs::path entry = cache_entry(file.path, cache);
    std::ifstream(entry) >> file.sha256;
    // Another worker may be writing it.
    if (file.sha256.size() == kDigits) continue;
    file.sha256.clear();
    wanted.push_back({&file, std::move(entry)});
  }
  for (std::span<const Wanted> rest = wanted; !rest.empty();) rest = hash_some(rest);
}

}  // namespace wavecheck
