#include "harness/results/journal/journal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>

#include "harness/base/errors.hpp"
#include "harness/base/text.hpp"
#include "harness/results/journal/history.hpp"
#include "harness/results/report/folder.hpp"

namespace wavecheck {
namespace {

namespace fs = std::filesystem;

/// Returns its size. A journal never exists without its plan.
std::uint64_t write_plan(const fs::path& folder, const Plan& plan) {
  const std::string text = encode_plan(plan) + "\n";
  write_file(folder / kJournalFile, text);
  return text.size();
}

}  // namespace

bool has_journal(const fs::path& folder) {
  std::error_code error;
  return fs::is_regular_file(folder / kJournalFile, error);
}

JournalReader::JournalReader(fs::path folder) : folder_(std::move(folder)) {
  std::error_code error;
  const std::string given = printable(folder_.string());
  if (!fs::exists(folder_, error)) throw UsageError(fmt::format("there is no folder '{}'", given));
  if (folder_.filename() == kJournalFile || folder_.filename() == kReportFile)
    folder_ = folder_.has_parent_path() ? folder_.parent_path() : ".";
  if (!has_journal(folder_))
    throw UsageError(fmt::format("'{}' is not a run's folder: it has no {}", given, kJournalFile));
  stream_.open(folder_ / kJournalFile, std::ios::binary);
  if (!stream_) {
    throw UsageError(fmt::format("cannot read {}: {}", printable((folder_ / kJournalFile).string()),
                                 std::generic_category().message(errno)));
  }
  try {
    std::string text;
    if (!next_text(text)) throw UsageError("the plan is missing");
    plan_ = decode_plan(text);
  } catch (const UsageError& cause) {
    throw at_line(cause);
  }
}

bool JournalReader::next_text(std::string& text) {
  ++lines_;
  if (!std::getline(stream_, text) || stream_.eof()) return false;
  bytes_ += text.size() + 1;
  return true;
}

UsageError JournalReader::at_line(const UsageError& cause) const {
  return UsageError{
      fmt::format("{}:{}: {}", printable((folder_ / kJournalFile).string()), lines_, cause.what())};
}

void JournalReader::read(const std::function<void(const Line&)>& visit) {
  for (std::string text; next_text(text);) {
    std::optional<Line> line;
    try {
      line = decode_line(plan_, text);
    } catch (const UsageError& cause) {
      throw at_line(cause);
    }
    if (line) visit(*line);
  }
}

StoredRun read_run(const fs::path& folder, const EntryVisitor& visit) {
  JournalReader reader(folder);
  History history(reader.plan());
  reader.read([&](const Line& line) {
    const Entry* entry = visit ? std::get_if<Entry>(&line) : nullptr;
    const bool is_new = entry != nullptr && !history.has(entry->task.place);
    history.add(line);
    if (is_new && history.has(entry->task.place)) visit(history.plan(), *entry);
  });
  for (const auto& [place, entry] : history.unmet()) {
    if (visit) visit(history.plan(), entry);
  }
  return {history.plan(), history.report()};
}

JournalWriter::JournalWriter(const fs::path& folder, const Plan& plan)
    : JournalWriter(folder, plan, write_plan(folder, plan)) {}

JournalWriter::JournalWriter(const JournalReader& reader)
    : JournalWriter(reader.folder(), reader.plan(), reader.bytes()) {}

JournalWriter::JournalWriter(const fs::path& folder, const Plan& plan, std::uint64_t bytes)
    : file_(folder / kJournalFile),
      plan_(plan),
      descriptor_(open(file_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), file_.c_str()),
      bytes_(bytes) {
  if (ftruncate(descriptor_.get(), static_cast<off_t>(bytes_)) != 0)
    throw cannot_write(file_, errno);
}

void JournalWriter::append(const Line& line) {
  const std::string text = encode_line(plan_, line) + "\n";
  for (std::string_view rest = text; !rest.empty();) {
    const ssize_t written = write(descriptor_.get(), rest.data(), rest.size());
    if (written >= 0) {
      rest.remove_prefix(written);
    } else if (const int number = errno; number != EINTR) {
      // A shorter line may still fit, and must not be joined to half of this one.
      if (ftruncate(descriptor_.get(), static_cast<off_t>(bytes_)) != 0) descriptor_ = {};
      throw cannot_write(file_, number);
    }
  }
  bytes_ += text.size();
}

void JournalWriter::sync() {
  if (fdatasync(descriptor_.get()) != 0 && errno != EINVAL) throw cannot_write(file_, errno);
}

}  // namespace wavecheck
