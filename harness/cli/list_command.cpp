#include "harness/case/kinds.hpp"
#include "harness/case/target_name.hpp"
#include "harness/cli/command.hpp"
#include "harness/cli/console.hpp"
#include "harness/devices/catalog.hpp"
#include "harness/emulator/profile.hpp"
#include "harness/results/report/table.hpp"

namespace wavecheck {
namespace {

using Rows = std::vector<Row>;

template <typename Entries>
Rows rows_of(const Entries& entries) {
  Rows rows;
  for (const auto& entry : entries) rows.push_back({entry.name, entry.summary});
  return rows;
}

Rows device_rows() {
  Rows rows;
  for (const DeviceName& device : known_devices()) {
    const emulator::Profile* profile = emulator::find_profile(device.target);
    const std::string present =
        profile == nullptr
            ? "present"
            : fmt::format("{}, emulated, wave size {}", profile->product, profile->wave_size);
    rows.push_back({device.text(), why_absent(device).value_or(present)});
  }
  return rows;
}

Rows kind_rows() {
  Rows rows;
  for (const FindingKind& kind : kFindingKinds)
    rows.push_back({std::string(kind.name), std::string(kind.meaning)});
  return rows;
}

Rows listing(const std::string& what) {
  index_of_name("list", what, {"ops", "targets", "devices", "properties", "kinds", "faults"});
  if (what == "kinds") return kind_rows();
  const Installation installation = Installation::here();
  if (what == "targets") return rows_of(named_targets(installation.modules));
  if (what == "faults") return rows_of(planted_faults(installation.modules));
  if (what == "devices") return device_rows();
  installation.build({}, /*runs_python=*/what == "ops");
  Worker worker(installation, {what == "ops" ? "torch" : "hip"}, kDefaultTimeout);
  if (what == "properties") return rows_of(worker.catalog().properties);
  Rows rows = rows_of(worker.catalog().operators);
  // Their table takes seconds to import, and their names would bury the others.
  rows.push_back(
      {"opinfo.*", "Hundreds more, from PyTorch's OpInfo table: see docs/reference/opinfo.md."});
  return rows;
}

Action declare_list(const Options& add) {
  const auto what = std::make_shared<std::string>();
  add.word("what",
           "This is one of ops, targets, devices, properties, kinds (of finding) and faults (the "
           "injected bugs).",
           *what);
  return [what](const Invocation&) {
    print(stdout, on_terminal({"", {}, listing(*what)}));
    return Status::passed;
  };
}

const CommandRegistration kList({"list",
                                 "List the operators, targets and other names that commands take.",
                                 80, declare_list});

}  // namespace
}  // namespace wavecheck
