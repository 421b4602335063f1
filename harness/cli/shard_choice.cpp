#include "harness/cli/shard_choice.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <system_error>

#include "harness/base/text.hpp"
#include "harness/cli/options.hpp"

namespace wavecheck {
namespace {

constexpr std::uint64_t kMostShards = UINT32_MAX;
constexpr const char* kCount = "WAVECHECK_SHARDS";

/// An empty variable counts as unset, which is how a template leaves one out.
std::string variable(const char* name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here sets the environment.
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

bool is_set(const char* name) {
  return !variable(name).empty();
}

std::uint64_t number_in(const char* name, std::uint64_t least, std::uint64_t most = kMostShards) {
  return read_number(name, variable(name), least, most);
}

/// Only for a variable that was read as a number, so that it needs no quoting.
std::string setting(const char* name) {
  return fmt::format("{}={}", name, variable(name));
}

void require(const char* name, const char* because_of, std::string_view advice) {
  if (!is_set(name))
    throw UsageError(fmt::format("{} is set but {} is not. {}", because_of, name, advice));
}

/// A task's place in its array. Empty if the tasks are not evenly spaced: Slurm does not list them.
std::optional<Shard> place_in_array(std::uint64_t task, std::uint64_t count) {
  const std::uint64_t first = number_in("SLURM_ARRAY_TASK_MIN", 0);
  const std::uint64_t last = number_in("SLURM_ARRAY_TASK_MAX", first);
  const std::uint64_t step =
      is_set("SLURM_ARRAY_TASK_STEP") ? number_in("SLURM_ARRAY_TASK_STEP", 1) : 1;
  if (last - first != (count - 1) * step) return std::nullopt;
  if (task < first || task > last || (task - first) % step != 0) return std::nullopt;
  return Shard{((task - first) / step) + 1, count};
}

std::optional<ShardChoice> from_slurm() {
  constexpr const char* kTask = "SLURM_ARRAY_TASK_ID";
  constexpr const char* kTasks = "SLURM_ARRAY_TASK_COUNT";
  if (!is_set(kTask)) return std::nullopt;
  const std::uint64_t task = number_in(kTask, 0);
  const char* counted_by = is_set(kCount) ? kCount : kTasks;
  require(counted_by, kTask, "Set WAVECHECK_SHARDS to the number of shards, or give --shard I/N");
  const std::uint64_t count = number_in(counted_by, 1);
  const std::string source = setting(kTask) + " " + setting(counted_by);

  if (is_set(kTasks) && number_in(kTasks, 1) == count) {
    for (const char* bound : {"SLURM_ARRAY_TASK_MIN", "SLURM_ARRAY_TASK_MAX"})
      require(bound, kTask, "Give --shard I/N");
    if (const std::optional<Shard> place = place_in_array(task, count))
      return ShardChoice{*place, source};
    throw UsageError(fmt::format(
        "task {} cannot tell its place in this Slurm array, which is not one range. Submit "
        "--array=1-{}. To run only some shards, list their numbers and set {} to the number of "
        "all shards",
        task, count, kCount));
  }
  // Some of the shards, submitted again. Nothing tells where the whole array began.
  if (task < 1 || task > count)
    throw UsageError(fmt::format(
        "{}: in an array that has only some of the shards, a task's number is its shard's, from 1 "
        "to {}",
        source, count));
  return ShardChoice{{task, count}, source};
}

/// `index` counts from 0.
std::optional<ShardChoice> from_pair(const char* index, const char* count,
                                     std::string_view advice) {
  if (!is_set(index)) return std::nullopt;
  require(count, index, advice);
  const std::uint64_t shards = number_in(count, 1);
  const Shard shard = {number_in(index, 0, shards - 1) + 1, shards};
  return ShardChoice{shard, setting(index) + " " + setting(count)};
}

std::optional<ShardChoice> from_kubernetes() {
  return from_pair("JOB_COMPLETION_INDEX", kCount,
                   "Kubernetes does not tell a pod how many there are: set it to the job's "
                   "`completions`, or give --shard I/N");
}

std::optional<ShardChoice> from_googletest() {
  constexpr const char* kIndex = "GTEST_SHARD_INDEX";
  constexpr const char* kTotal = "GTEST_TOTAL_SHARDS";
  constexpr std::string_view kAdvice = "Set both or neither, or give --shard I/N";
  if (is_set(kTotal)) require(kIndex, kTotal, kAdvice);
  return from_pair(kIndex, kTotal, kAdvice);
}

/// This file tells a test runner that its program heeds GoogleTest's variables.
void touch_status_file() {
  const std::string path = variable("GTEST_SHARD_STATUS_FILE");
  if (!path.empty() && !std::ofstream(path))
    throw UsageError(fmt::format("cannot write '{}', which GTEST_SHARD_STATUS_FILE names: {}",
                                 printable(path), std::generic_category().message(errno)));
}

}  // namespace

Shard read_shard(const std::string& text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string::npos)
    throw UsageError(fmt::format("--shard takes I/N, such as 1/4, not '{}'", printable(text)));
  const auto count =
      read_number<std::uint64_t>("N of --shard I/N", text.substr(slash + 1), 1, kMostShards);
  return {read_number<std::uint64_t>("I of --shard I/N", text.substr(0, slash), 1, count), count};
}

ShardChoice shard_from_environment() {
  ShardChoice chosen;
  for (const auto& choice : {from_slurm(), from_kubernetes(), from_googletest()}) {
    if (!choice) continue;
    if (chosen.source.empty()) chosen = *choice;
    if (chosen.shard != choice->shard)
      throw UsageError(fmt::format(
          "{} names shard {}/{}, but {} names {}/{}. Unset one of them, or give --shard I/N",
          chosen.source, chosen.shard.index, chosen.shard.count, choice->source,
          choice->shard.index, choice->shard.count));
  }
  touch_status_file();
  return chosen;
}

}  // namespace wavecheck
