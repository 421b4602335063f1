#include "harness/results/report/forms.hpp"

#include <fmt/format.h>

#include "harness/base/text.hpp"
#include "harness/case/kinds.hpp"
#include "harness/results/report/listings.hpp"
#include "harness/results/report/markup.hpp"

namespace wavecheck {
namespace {

std::string environment_list(const Report& report) {
  const DeviceRecord& device = report.devices.front();
  std::vector<std::string> items{fmt::format("Device: {}, wavefront size {}, {}", device.product,
                                             device.wave_size, device.runtime)};
  if (device.name == "cpu") items = {"Device: the CPU"};
  if (!report.build.backend.empty()) items.push_back("Back end: " + report.build.backend);
  for (const Component& part : report.build.components)
    items.push_back(part.name + ": " + part.text());
  std::string text;
  for (const std::string& item : items) text += "- " + markdown_text(item) + "\n";
  if (device.name.starts_with("emu:")) {
    text += fmt::format("\nThe kernel ran on wavecheck's emulation of {}, and not on a GPU.\n",
                        markdown_text(device.name.substr(device.name.find(':') + 1)));
  }
  return text;
}

}  // namespace

std::string bug_report(const Report& report, const Finding& finding, const std::string& script) {
  constexpr std::size_t kLongestBugMessage = 2000;
  const SavedCase& saved = finding.saved;
  std::string text =
      fmt::format("# {}: {}\n\n{}\n\n", markdown_text(saved.subject.op), markdown_text(saved.kind),
                  markdown_text(kind_named(saved.kind).meaning));
  text += markdown_block(clipped(finding.message, kLongestBugMessage));
  text += "\n## Input\n\nStrides and offsets count elements, and \"dense\" means contiguous.\n\n" +
          markdown_block(joined(description_of(finding), "\n"));
  if (!finding.passes_when.empty()) {
    text += fmt::format("\nThe same call passes when {}.\n",
                        markdown_text(joined(finding.passes_when, ", or when ")));
  }
  if (finding.flaky) text += "\nThe failure is intermittent: the case passed when run again.\n";
  text += "\n## To reproduce\n\n";
  if (!script.empty()) {
    text += "<details><summary>This script makes the call with PyTorch alone.</summary>\n\n" +
            markdown_block(script) + "\n</details>\n\n";
  }
  text += fmt::format("wavecheck found this while checking its property {}. To run that again:\n\n",
                      markdown_text('"' + saved.property + '"'));
  return text + markdown_block(replay_command(report, finding)) + "\n## Environment\n\n" +
         environment_list(report);
}

}  // namespace wavecheck
