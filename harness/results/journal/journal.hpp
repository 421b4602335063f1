// journal.jsonl on disk: all that a run has learnt, a line at a time. Every report derives from it.
#pragma once

#include <filesystem>
#include <fstream>
#include <functional>

#include "harness/base/descriptor.hpp"
#include "harness/results/journal/line.hpp"

namespace wavecheck {

bool has_journal(const std::filesystem::path& folder);

/// Each call throws UsageError, naming the file and the line, for what it cannot read.
class JournalReader {
 public:
  /// A file in the folder stands for it.
  explicit JournalReader(std::filesystem::path folder);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] const Plan& plan() const { return plan_; }

  /// A last line that was cut short, as by a kill or a full disk, is passed over.
  void read(const std::function<void(const Line&)>& visit);
  /// The size of the whole lines read so far.
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

 private:
  bool next_text(std::string& text);
  [[nodiscard]] UsageError at_line(const UsageError& cause) const;

  std::filesystem::path folder_;
  std::ifstream stream_;
  std::uint64_t lines_ = 0;
  std::uint64_t bytes_ = 0;
  Plan plan_;
};

/// A run, read back from its folder. It needs no worker and no device.
struct StoredRun {
  Plan plan;
  Report report;
};

using EntryVisitor = std::function<void(const Plan&, const Entry&)>;

/// `folder` is that of a run, a shard or a merge; its report.json stands for it too. `visit` gets
/// each case once, in no fixed order. Throws UsageError if there is no journal, or a damaged one.
StoredRun read_run(const std::filesystem::path& folder, const EntryVisitor& visit = {});

/// Each call throws std::system_error if the file cannot be written, and leaves it whole.
class JournalWriter {
 public:
  /// Starts a journal, in a folder that has none.
  JournalWriter(const std::filesystem::path& folder, const Plan& plan);
  /// Goes on after what the reader has read.
  explicit JournalWriter(const JournalReader& reader);

  /// On return, no death of this process can lose the line.
  void append(const Line& line);
  /// On return, the machine's death cannot either.
  void sync();

 private:
  JournalWriter(const std::filesystem::path& folder, const Plan& plan, std::uint64_t bytes);

  std::filesystem::path file_;
  Plan plan_;
  Descriptor descriptor_;
  std::uint64_t bytes_;
};

}  // namespace wavecheck
