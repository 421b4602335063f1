#include "harness/results/report/forms.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "harness/base/configured.hpp"
#include "harness/case/records.hpp"
#include "harness/case/token.hpp"
#include "harness/results/report/listings.hpp"

namespace wavecheck {
namespace {

const char* status_word(Status status) {
  if (status == Status::passed) return "passed";
  return status == Status::findings ? "findings" : "incomplete";
}

Json to_json(const Counts& counts) {
  return {{"cases", counts.total()},
          {"passed", counts.passed},
          {"failed", counts.failed},
          {"skipped", counts.skipped},
          {"inconclusive", counts.inconclusive}};
}

Json to_json(const Result& result) {
  Json json{{"op", result.op}, {"device", result.device}};
  json.update(to_json(result.counts));
  json["saved"] = result.saved;
  json["properties"] = Json::object();
  for (const auto& [name, counts] : result.properties) json["properties"][name] = to_json(counts);
  json["skip_reasons"] = result.skip_reasons;
  json["left_out"] = result.left_out;
  json["empty"] = result.covered("boundary", "empty");
  json["several_blocks"] = result.covered("boundary", "several blocks");
  json["strengths"] = item_or_default(result.coverage, "strength");
  json["waived"] = result.waived_cases();
  json["coverage"] = result.coverage;
  json["timed"] = Records::write(result.timed);
  json["bound_used"] = result.bound_used;
  json["compared"] = result.compared;
  json["unchecked"] = Records::write(result.unchecked);
  json["digest"] = fmt::format("{:016x}", result.digest);
  return json;
}

Json to_json(const Report& report, const Finding& finding) {
  const SavedCase& saved = finding.saved;
  const Origin& origin = finding.origin;
  Json json{{"op", saved.subject.op},
            {"target", saved.setup.target},
            {"device", saved.setup.device},
            {"property", saved.property},
            {"kind", saved.kind},
            {"message", finding.message},
            {"seed", origin.seed ? Json(origin.seed->text()) : Json()},
            {"index", origin.index ? Json(*origin.index) : Json()},
            {"sought", origin.token.empty() ? Json() : Json(origin.token)},
            {"token", encode_token(saved)},
            {"replay", replay_command(report, finding)},
            {"case", to_json(saved.subject)},
            {"description", description_of(finding)},
            {"shrink_steps", finding.shrink_steps},
            {"flaky", finding.flaky},
            {"passes_when", finding.passes_when},
            {"cases", finding.cases},
            {"other_kinds", finding.other_kinds},
            {"files", finding.files},
            {"gpu", finding.gpu},
            {"costs", Records::write(finding.costs)},
            {"evidence", Records::write(finding.evidence)}};
  if (const std::optional<Sighting>& seen = finding.sighting)
    json.update({{"tests", seen->tests}, {"call", seen->call}, {"site", seen->site}});
  for (const Variant& variant : finding.variants) {
    json["variants"].push_back({{"property", variant.saved.property},
                                {"kind", variant.saved.kind},
                                {"message", variant.message},
                                {"cases", variant.cases},
                                {"replay", replay_command(report, variant.saved)}});
  }
  return json;
}

Json to_json(const CoveredFile& file) {
  Json functions = Json::array();
  for (const CoveredFunction& function : file.functions) {
    const auto [reached, blocks] = function.counts();
    if (reached == blocks) continue;
    functions.push_back({{"name", function.name},
                         {"reached", reached},
                         {"blocks", blocks},
                         {"unreached_lines", function.unreached_lines()}});
  }
  const auto [reached, blocks] = file.counts();
  return {{"file", file.path},
          {"reached", reached},
          {"blocks", blocks},
          {"unreached_lines", file.unreached_lines()},
          {"functions", functions}};
}

Json to_json(const BlockCoverage& coverage) {
  const auto [reached, blocks] = coverage.counts();
  Json json{{"reached", reached},
            {"blocks", blocks},
            {"at_least", Records::write(coverage.least_percent)},
            {"unlaunched_kernels", coverage.unlaunched_kernels()},
            {"devices", Json::array()},
            {"files", Json::array()}};
  for (const auto& [name, own] : coverage.devices)
    json["devices"].push_back({{"name", name}, {"reached", own.reached}, {"blocks", own.blocks}});
  for (const CoveredFile& file : coverage.files) json["files"].push_back(to_json(file));
  return json;
}

}  // namespace

std::string report_json(const Report& report) {
  Json json{{"format", kReportFormat},
            {"wavecheck", kConfigured.version},
            {"libtorch", report.libtorch},
            {"target", report.target},
            {"tier", name_of(report.tier)},
            {"seed", report.seed ? Json(*report.seed) : Json()},
            {"status", status_word(report.status())},
            {"complete", report.shortfall().empty()},
            {"shortfall", report.shortfall()},
            {"seconds", report.seconds},
            {"invocations", Records::write(report.invocations)},
            {"build", Records::write(report.build)},
            {"shard", Records::write(report.shard)},
            {"release_list", report.release_list > 0 ? Json(report.release_list) : Json()},
            {"workers_killed", report.workers_killed},
            {"devices", Json::array()},
            {"summary", to_json(report.summary())},
            {"results", Json::array()},
            {"findings", Json::array()},
            {"warnings", Records::write(report.warnings)},
            {"waivers", Json::array()},
            {"dispatch", Records::write(report.dispatch)}};
  json["summary"]["waived"] = report.waived_cases();
  for (const WaiverUse& use : report.waivers) {
    Json& waiver = json["waivers"].emplace_back(Records::write(use.waiver));
    waiver.update(
        {{"state", Records::write(use.state)}, {"cases", use.cases}, {"replay", use.replay}});
  }
  for (const DeviceRecord& device : report.devices) {
    json["devices"].push_back({{"name", device.name},
                               {"product", device.product},
                               {"runtime", device.runtime},
                               {"wave_size", device.wave_size},
                               {"gpus", device.gpus}});
  }
  for (const Result& result : report.results) json["results"].push_back(to_json(result));
  for (const Finding& finding : report.findings)
    json["findings"].push_back(to_json(report, finding));
  if (report.execution) json["command_failure"] = report.execution->failure;
  if (report.block_coverage) json["block_coverage"] = to_json(*report.block_coverage);
  return json_text(json, 2) + "\n";
}

}  // namespace wavecheck
