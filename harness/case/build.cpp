#include "harness/case/build.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <sstream>

namespace wavecheck {
namespace {

/// As many digits of a hash as people compare.
constexpr std::size_t kShownDigits = 12;

/// What a name stands for in a build: in full, and as it is shown.
struct Fact {
  std::string whole;
  std::string shown;
};

using Facts = std::map<std::string, Fact>;

Facts facts_of(const Build& build) {
  Facts facts;
  for (const Component& part : build.components)
    facts[part.name] = {fmt::format("{} {}", part.version, part.commit), part.text()};
  for (const LoadedFile& file : build.files)
    facts[file.name] = {file.sha256, "sha256 " + file.sha256.substr(0, kShownDigits)};
  if (!build.backend.empty()) facts["back end"] = {build.backend, build.backend};
  return facts;
}

/// Of the names that both have.
std::vector<std::string> changes(const Facts& old_facts, const Facts& new_facts) {
  std::vector<std::string> lines;
  for (const auto& [name, was] : old_facts) {
    const auto now = new_facts.find(name);
    if (now != new_facts.end() && now->second.whole != was.whole)
      lines.push_back(fmt::format("{}: {} -> {}", name, was.shown, now->second.shown));
  }
  return lines;
}

template <typename Item>
void add_new(const std::vector<Item>& items, std::vector<Item>& known) {
  for (const Item& item : items) {
    if (std::ranges::count(known, item.name, &Item::name) == 0) known.push_back(item);
  }
}

}  // namespace

std::string Component::text() const {
  if (commit.empty()) return version;
  return fmt::format("{} ({}{})", version,
                     commit.substr(0, std::min(commit.find('-'), kShownDigits)),
                     commit.ends_with("-dirty") ? "-dirty" : "");
}

void Build::absorb(const Build& other) {
  add_new(other.components, components);
  add_new(other.files, files);
  std::ranges::sort(files, {}, &LoadedFile::name);
  // Its parts are set apart by commas, and each device of a run may add one.
  std::istringstream parts(other.backend);
  for (std::string part; std::getline(parts >> std::ws, part, ',');) {
    if (fmt::format(", {},", backend).find(fmt::format(", {},", part)) == std::string::npos)
      backend += (backend.empty() ? "" : ", ") + part;
  }
}

std::vector<std::string> differences(const Build& before, const Build& after) {
  Facts old_facts = facts_of(before);
  Facts new_facts = facts_of(after);
  for (const auto& [name, fact] : old_facts) new_facts.try_emplace(name, Fact{"", "absent"});
  for (const auto& [name, fact] : new_facts) old_facts.try_emplace(name, Fact{"", "absent"});
  return changes(old_facts, new_facts);
}

std::vector<std::string> conflicts(const Build& before, const Build& after) {
  const auto names_its_sources = [](const Component& component) {
    return component.name == "wavecheck" && !component.commit.empty() &&
           !component.commit.ends_with("-dirty");
  };
  Facts old_facts = facts_of(before);
  if (std::ranges::any_of(before.components, names_its_sources))
    std::erase_if(old_facts, [](const auto& fact) { return fact.first.starts_with(kOwnModule); });
  return changes(old_facts, facts_of(after));
}

}  // namespace wavecheck
