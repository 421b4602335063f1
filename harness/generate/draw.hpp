// Single draws, for use while a Source lives. Make one draw a statement: compilers differ in the
// order in which they evaluate arguments, and a seed must mean one case under all of them.
#pragma once

#include <rapidcheck/Random.h>

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <utility>

namespace wavecheck::draw {

/// Feeds this thread's draws. They are those that rc::gen::exec would make, without the record that
/// it keeps of each for a shrinker that we do not use.
class Source {
 public:
  explicit Source(std::uint64_t seed);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source();

 private:
  rc::Random random_;
  rc::Random* outer_;
};

/// Uniform, with both ends included.
std::int64_t between(std::int64_t least, std::int64_t most);

inline bool chance(int percent) {
  return between(0, 99) < percent;
}

template <typename Range>
auto one_of(const Range& items) {
  return *std::next(std::begin(items), between(0, std::ssize(items) - 1));
}

inline std::int64_t one_of(std::initializer_list<std::int64_t> items) {
  return one_of<std::initializer_list<std::int64_t>>(items);
}

template <typename Item>
Item weighted(std::initializer_list<std::pair<int, Item>> choices) {
  int total = 0;
  for (const auto& choice : choices) total += choice.first;
  std::int64_t ticket = between(0, total - 1);
  const auto* choice = choices.begin();
  while ((ticket -= choice->first) >= 0) ++choice;
  return choice->second;
}

template <typename Range>
void shuffle(Range& items) {
  for (auto last = std::ssize(items) - 1; last > 0; --last) {
    std::swap(items[last], items[between(0, last)]);
  }
}

}  // namespace wavecheck::draw
