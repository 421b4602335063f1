// Which shard a run is: the one that --shard names, or the one that a scheduler's variables do.
#pragma once

#include <string>

#include "harness/results/report/report.hpp"

namespace wavecheck {

struct ShardChoice {
  Shard shard;
  std::string source;  ///< The variables it came from, as NAME=VALUE. Empty for none.
};

/// The value of --shard, such as "1/4".
Shard read_shard(const std::string& text);

/// From a Slurm array, a Kubernetes indexed job or GoogleTest's variables: see
/// docs/reference/shards.md. Throws UsageError if they are malformed or disagree. Not for a run
/// that was given --shard.
ShardChoice shard_from_environment();

}  // namespace wavecheck
