#include "harness/devices/hip/call_site.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <optional>
#include <sstream>
#include <string_view>

namespace wavecheck::devices {
namespace {

using namespace std::string_view_literals;

/// How the names begin of the libraries that lie between a target and the runtime.
constexpr std::array kCallees{"device.so"sv, "libwavecheck_"sv, "libtorch"sv,  "libc10"sv,
                              "libcuda"sv,   "libamdhip"sv,     "libstdc++"sv, "libasan"sv};
/// The same of what calls a target's host code.
constexpr std::array kCallers{"libpython"sv, "libffi"sv, "wavecheck-worker"sv};
/// Parts of the paths of headers that are not the target's.
constexpr std::array kForeignHeaders{"/include/c++/"sv, "/include/hip/"sv,   "/include/ATen/"sv,
                                     "/include/c10/"sv, "/include/torch/"sv, "/include/pybind11/"sv,
                                     "cuda_runtime"sv};

std::string_view file_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

/// A function and a "file:line" for the address, and again for each call that it was inlined into.
std::string ask_addr2line(const char* library, std::ptrdiff_t offset) {
  // The library goes by a descriptor, so that the shell sees no path.
  const int descriptor = open(library, O_RDONLY | O_CLOEXEC);  // NOLINT(*-vararg)
  if (descriptor < 0) return {};
  const std::string command = fmt::format("addr2line -Cfi -e /proc/{}/fd/{} {:#x} 2>/dev/null",
                                          getpid(), descriptor, offset);
  std::string text;
  if (std::FILE* output = popen(command.c_str(), "r")) {  // NOLINT(*-command-processor)
    for (int byte = 0; (byte = std::fgetc(output)) != EOF;) text += static_cast<char>(byte);
    pclose(output);
  }
  close(descriptor);
  return text;
}

/// Nothing if the code there all comes from others' headers.
std::optional<std::string> site_in(const Dl_info& library, const void* frame) {
  // A return address may belong to the line after the call.
  const std::ptrdiff_t offset =
      static_cast<const char*>(frame) - static_cast<const char*>(library.dli_fbase) - 1;
  std::istringstream lines(ask_addr2line(library.dli_fname, offset));
  std::optional<std::string> site(file_name(library.dli_fname));
  for (std::string function, place; std::getline(lines, function) && std::getline(lines, place);) {
    if (place.ends_with(":?") || place.ends_with(":0"))
      return function == "??" ? site : function.substr(0, function.rfind('('));
    const auto is_in_place = [&](std::string_view part) { return place.find(part) != place.npos; };
    if (std::ranges::none_of(kForeignHeaders, is_in_place))
      return std::string(file_name(place.substr(0, place.rfind(" (discriminator"))));
    site.reset();
  }
  return site;
}

}  // namespace

std::string call_site(std::span<void* const> frames) {
  static std::map<const void*, std::optional<std::string>> known;
  for (const void* frame : frames) {
    Dl_info library{};
    if (dladdr(frame, &library) == 0) continue;
    const auto begins_name = [&](std::string_view prefix) {
      return file_name(library.dli_fname).starts_with(prefix);
    };
    if (std::ranges::any_of(kCallers, begins_name)) break;
    if (std::ranges::any_of(kCallees, begins_name)) continue;
    const auto [entry, is_new] = known.try_emplace(frame);
    if (is_new) entry->second = site_in(library, frame);
    if (entry->second) return *entry->second;
  }
  return {};
}

}  // namespace wavecheck::devices
