// What a harness and PyTorch's device need of stream capture, beyond HIP's functions. Nothing that
// is done under an OutsideCall is captured or refused.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "harness/emulator/calls.hpp"
#include "harness/emulator/capture_breach.hpp"

namespace wavecheck::emulator {

/// Whether work for `stream` (a hipStream_t) goes into a graph. It leaves the error state alone.
bool is_capturing(void* stream);

/// The first since this was last asked.
std::optional<CaptureBreach> take_capture_breach();

/// The graph that `stream` is being captured into holds `resource` for as long as it can be
/// launched.
void keep_with_graph(void* stream, std::shared_ptr<void> resource);

/// As `begin_host_work`, for a stream that is being captured: `work` runs in each launch of the
/// graph. It must not call HIP, and what it throws stops the device. Returns a hipError_t.
int capture_host_work(void* stream, std::string_view name, std::span<const HostAccess> accesses,
                      std::function<void()> work);

}  // namespace wavecheck::emulator
