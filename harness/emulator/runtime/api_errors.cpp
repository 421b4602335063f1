#include <algorithm>
#include <array>
#include <utility>

#include "harness/emulator/runtime/api.hpp"

namespace wavecheck::emulator {

hipError_t fault_status(const Machine& device) {
  if (!device.fault_kind) return hipSuccess;
  const std::string& kind = *device.fault_kind;
  if (kind == "out-of-bounds" || kind == "use-after-free" || kind == "index-overflow" ||
      kind == "wrong-device") {
    return hipErrorIllegalAddress;
  }
  if (kind == "unsupported-instruction") return hipErrorNotSupported;
  return kind == "wrong-target" ? hipErrorNoBinaryForGpu : hipErrorLaunchFailure;
}

hipError_t record_status(const Machine& device, hipError_t status) {
  status = settle_if_watched(status);
  thread_errors.latest = status;
  if (status == hipErrorNotReady) return status;  // An answer, not a failure.
  if (status != hipSuccess || device.runtime->success_clears_error) thread_errors.last = status;
  return status;
}

namespace {

struct ErrorText {
  hipError_t code;
  const char* name;
  const char* description;
};

/// The errors that the emulator returns.
constexpr std::array<ErrorText, 24> kErrors = {{
    {hipSuccess, "hipSuccess", "no error"},
    {hipErrorInvalidValue, "hipErrorInvalidValue", "invalid argument"},
    {hipErrorOutOfMemory, "hipErrorOutOfMemory", "out of memory"},
    {hipErrorInvalidConfiguration, "hipErrorInvalidConfiguration",
     "invalid configuration argument"},
    {hipErrorInvalidPitchValue, "hipErrorInvalidPitchValue", "invalid pitch argument"},
    {hipErrorInvalidSymbol, "hipErrorInvalidSymbol", "invalid device symbol"},
    {hipErrorMissingConfiguration, "hipErrorMissingConfiguration", "the launch is not configured"},
    {hipErrorInvalidDeviceFunction, "hipErrorInvalidDeviceFunction", "invalid device function"},
    {hipErrorInvalidDevice, "hipErrorInvalidDevice", "invalid device ordinal"},
    {hipErrorNoBinaryForGpu, "hipErrorNoBinaryForGpu", "no kernel image for this device"},
    {hipErrorInvalidHandle, "hipErrorInvalidHandle", "invalid resource handle"},
    {hipErrorIllegalState, "hipErrorIllegalState",
     "the operation cannot be performed in the present state"},
    {hipErrorNotReady, "hipErrorNotReady", "device not ready"},
    {hipErrorIllegalAddress, "hipErrorIllegalAddress", "an illegal memory access was encountered"},
    {hipErrorContextIsDestroyed, "hipErrorContextIsDestroyed", "context is destroyed"},
    {hipErrorLaunchFailure, "hipErrorLaunchFailure", "unspecified launch failure"},
    {hipErrorNotSupported, "hipErrorNotSupported", "operation not supported"},
    {hipErrorStreamCaptureUnsupported, "hipErrorStreamCaptureUnsupported",
     "operation not permitted when stream is capturing"},
    {hipErrorStreamCaptureInvalidated, "hipErrorStreamCaptureInvalidated",
     "operation failed due to a previous error during capture"},
    {hipErrorStreamCaptureMerge, "hipErrorStreamCaptureMerge",
     "operation would merge two captures"},
    {hipErrorStreamCaptureUnmatched, "hipErrorStreamCaptureUnmatched",
     "the capture began in another stream"},
    {hipErrorStreamCaptureUnjoined, "hipErrorStreamCaptureUnjoined",
     "capturing stream has unjoined work"},
    {hipErrorStreamCaptureImplicit, "hipErrorStreamCaptureImplicit",
     "operation would make the null stream depend on a capturing stream"},
    {hipErrorStreamCaptureWrongThread, "hipErrorStreamCaptureWrongThread",
     "the capture began in another thread"},
}};

ErrorText text_of(hipError_t code) {
  const auto* found = std::ranges::find(kErrors, code, &ErrorText::code);
  return found != kErrors.end() ? *found : ErrorText{code, "hipErrorUnknown", "unknown error"};
}

/// A fault in a kernel overrides whatever the thread's state holds.
hipError_t unless_faulted(hipError_t status) {
  const std::scoped_lock lock(machine().mutex);
  const hipError_t fault = fault_status(machine());
  return fault != hipSuccess ? fault : status;
}

}  // namespace

extern "C" {

hipError_t hipGetLastError() {
  return unless_faulted(std::exchange(thread_errors, {}).last);
}

hipError_t hipPeekAtLastError() {
  return unless_faulted(thread_errors.last);
}

hipError_t hipExtGetLastError() {
  return unless_faulted(std::exchange(thread_errors.latest, hipSuccess));
}

const char* hipGetErrorName(hipError_t error) {
  return text_of(error).name;
}

const char* hipGetErrorString(hipError_t error) {
  return text_of(error).description;
}

}  // extern "C"

}  // namespace wavecheck::emulator
