// The case files and tokens of a release. test_released_cases.py replays those that need no GPU.
#include <gmock/gmock.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "harness/case/case_file.hpp"
#include "harness/case/token.hpp"

namespace wavecheck {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> files_ending(const std::string& extension) {
  std::vector<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(RELEASED "/cases")) {
    if (file.extension() == extension) files.push_back(file);
  }
  EXPECT_FALSE(files.empty());
  return files;
}

/// Each value of the file must be in `saved`, which may have more.
void expect_all_of(const fs::path& file, const SavedCase& saved, bool is_token) {
  const Json read = to_json(saved).flatten();
  const Json stored = Json::parse(std::ifstream(file)).flatten();
  for (const auto& [path, value] : stored.items()) {
    const bool is_for_the_reader =
        path.find("/shape") != std::string::npos || path.ends_with("/dtype") || path == "/note";
    if (is_token && is_for_the_reader) continue;
    EXPECT_EQ(read.value(path, Json("missing")), value) << file << ": " << path;
  }
}

TEST(ReleasedCases, EveryKeyOfAFileIsRead) {
  for (const fs::path& file : files_ending(".json"))
    expect_all_of(file, read_case_file(file), /*is_token=*/false);
}

TEST(ReleasedCases, ATokenHoldsWhatItsFileDoes) {
  for (fs::path file : files_ending(".token")) {
    const SavedCase saved = decode_token(read_small_file(file, "token"));
    expect_all_of(file.replace_extension(".json"), saved, /*is_token=*/true);
  }
}

}  // namespace
}  // namespace wavecheck
