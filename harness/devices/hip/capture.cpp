#include "harness/devices/hip/capture.hpp"

#include <fmt/format.h>

#include <exception>
#include <memory>
#include <string>
#include <type_traits>

#include "harness/devices/hip/call_site.hpp"

namespace wavecheck::devices {
namespace {

constexpr const char* kUncapturable = "uncapturable";

/// How a call ended that was captured.
struct Ending {
  hipError_t status = hipSuccess;
  std::optional<std::string> raised;
  std::exception_ptr verdict;  ///< An exception that says itself what it means.

  /// The line that a Python target's exception ends with.
  [[nodiscard]] std::string python_line() const {
    constexpr std::string_view kLead = " (at ";
    const std::size_t lead = raised && raised->ends_with(')') ? raised->rfind(kLead) : kLead.npos;
    if (lead == kLead.npos) return {};
    return raised->substr(lead + kLead.size(), raised->size() - lead - kLead.size() - 1);
  }
};

Ending ending_of(const std::function<int()>& call) {
  Ending ending;
  try {
    ending.status = static_cast<hipError_t>(call());
  } catch (const UsageError&) {
    ending.verdict = std::current_exception();
  } catch (const Unavailable&) {
    ending.verdict = std::current_exception();
  } catch (const Failure&) {
    ending.verdict = std::current_exception();
  } catch (const std::exception& error) {
    ending.raised = error.what();
  }
  return ending;
}

Failure breach_failure(const emulator::CaptureBreach& breach, const Ending& ending) {
  const std::string native = call_site(breach.frames);
  const std::string python = ending.python_line();
  std::string site = native.empty() ? python : native;
  std::string message = "the target reached " + breach.function + " during capture";
  if (!site.empty()) message += ", at " + site;
  if (!native.empty() && !python.empty()) message += " (called from " + python + ")";
  return {kUncapturable, site.empty() ? breach.function : site,
          message + "; a graph cannot wait, read a value on the host, allocate or free"};
}

[[noreturn]] void throw_for_exception(const std::string& text, const std::string& line) {
  // PyTorch's generator works only in the captures that PyTorch itself begins.
  if (text.find("generator not in capture mode") != std::string::npos)
    throw Unsupported("PyTorch's generator cannot be drawn from in the harness's capture");
  std::string first = text.substr(0, text.find('\n'));
  if (first.size() < text.size() && !line.empty()) first += " (at " + line + ")";
  throw Failure(kUncapturable, line, "during capture the target raised: " + first);
}

}  // namespace

Device::Graph capture_stream(hipStream_t stream, const std::function<int()>& call,
                             std::optional<emulator::CaptureBreach> (*take_breach)()) {
  take_breach();
  require(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal), "begin a capture");
  const Ending ending = ending_of(call);
  hipGraph_t made = nullptr;
  const hipError_t ended = hipStreamEndCapture(stream, &made);
  const auto destroy = [](hipGraph_t each) { static_cast<void>(hipGraphDestroy(each)); };
  const std::unique_ptr<std::remove_pointer_t<hipGraph_t>, decltype(destroy)> graph(
      ended == hipSuccess ? made : nullptr, destroy);
  static_cast<void>(hipDeviceSynchronize());  // For work that went to another stream.
  static_cast<void>(hipGetLastError());

  if (const auto breach = take_breach()) throw breach_failure(*breach, ending);
  if (ending.verdict) std::rethrow_exception(ending.verdict);
  if (ending.raised) throw_for_exception(*ending.raised, ending.python_line());
  if (const hipError_t error = ending.status != hipSuccess ? ending.status : ended) {
    throw Failure(kUncapturable, hipGetErrorName(error),
                  fmt::format("the capture ended in {}: {}", hipGetErrorName(error),
                              hipGetErrorString(error)));
  }

  hipGraphExec_t handle = nullptr;
  require(hipGraphInstantiateWithFlags(&handle, graph.get(), 0), "instantiate a graph");
  const std::shared_ptr<std::remove_pointer_t<hipGraphExec_t>> executable(
      handle, [](hipGraphExec_t each) { static_cast<void>(hipGraphExecDestroy(each)); });
  return
      [executable, stream] { return static_cast<int>(hipGraphLaunch(executable.get(), stream)); };
}

}  // namespace wavecheck::devices
