#include "harness/generate/draw.hpp"

#include <rapidcheck.h>

namespace wavecheck::draw {
namespace {

thread_local rc::Random* current = nullptr;

}  // namespace

Source::Source(std::uint64_t seed) : random_(seed), outer_(std::exchange(current, &random_)) {}

Source::~Source() {
  current = outer_;
}

std::int64_t between(std::int64_t least, std::int64_t most) {
  // inRange covers its whole range only at the nominal size.
  return rc::gen::inRange<std::int64_t>(least, most + 1)(current->split(), rc::kNominalSize)
      .value();
}

}  // namespace wavecheck::draw
