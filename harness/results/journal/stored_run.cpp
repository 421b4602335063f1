#include "harness/results/journal/stored_run.hpp"

#include "harness/results/journal/history.hpp"
#include "harness/results/journal/journal.hpp"

namespace wavecheck {

StoredRun read_run(const std::filesystem::path& folder, const EntryVisitor& visit) {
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

}  // namespace wavecheck
