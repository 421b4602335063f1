// What was under test, where, and by which commands.
#include <fmt/format.h>

#include "harness/base/text.hpp"
#include "harness/results/report/html/parts.hpp"

namespace wavecheck::html {
namespace {

/// A run of many shards has a command for each, and a large package has many extensions.
constexpr std::size_t kMostOpenItems = 6;

Html folded_if_long(std::size_t count, std::string_view noun, const Html& content) {
  if (count == 0) return {};
  return count > kMostOpenItems ? folded(counted(count, noun), content) : content;
}

Html commands(const std::vector<Invocation>& invocations) {
  Html html;
  for (const Invocation& invocation : invocations) {
    html += command(invocation.command) +
            tag("small",
                invocation.started + (invocation.host.empty() ? "" : " on ") + invocation.host);
  }
  return folded_if_long(invocations.size(), "command", html);
}

Html devices(const std::vector<DeviceRecord>& records) {
  Html html;
  for (const DeviceRecord& device : records) {
    const std::string waves =
        device.wave_size > 0 ? fmt::format(", wave size {}", device.wave_size) : "";
    html += tag("div", tag("b", device.name) + " " + device.product + waves +
                           (device.runtime.empty() ? "" : ", ") + device.runtime + " " +
                           tag("small", listed(device.gpus, "; ")));
  }
  return html;
}

Html versions(const Report& report) {
  Html html;
  for (const Component& component : report.build.components) {
    html += tag("div", tag("b", component.name) + " " + component.version + " " +
                           styled("code", "hash", component.commit));
  }
  return html;
}

Html files(const std::vector<LoadedFile>& loaded) {
  Html html;
  for (const LoadedFile& file : loaded) {
    html += tag("div", {{"title", file.path}},
                tag("b", file.name) + " " + styled("code", "hash", file.sha256));
  }
  return folded_if_long(loaded.size(), "file", html);
}

}  // namespace

Html build_part(const Report& report) {
  const Html facts =
      fact("commands", commands(report.invocations)) + fact("devices", devices(report.devices)) +
      fact("versions", versions(report)) +
      fact("references", report.libtorch.empty() ? "" : "libtorch " + report.libtorch) +
      fact("back end", report.build.backend) + fact("SHA-256", files(report.build.files));
  return facts.empty() ? facts : tag("dl", facts);
}

}  // namespace wavecheck::html
