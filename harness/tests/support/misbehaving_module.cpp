// A target whose roll launches nothing, and misbehaves as the variable MISBEHAVE says when its
// input has an axis longer than 4. Only the launch property is of use on it.
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <utility>

#include <fstream>
#include "harness/targets/module.hpp"

namespace {

namespace module = wavecheck::module;

int roll(module::Call& call) {
  const module::Tensor x = call.input("x");
  call.output("y", x.dtype, x.rank, x.sizes.data(), nullptr);
  const std::string how = std::getenv("MISBEHAVE");  // NOLINT(concurrency-mt-unsafe)
  if (how == "two-causes") {
    const bool empty = std::count(x.sizes.begin(), x.sizes.begin() + x.rank, 0) > 0;
    const bool misaligned = !empty && reinterpret_cast<std::uintptr_t>(x.data) % 16 != 0;
    if (misaligned || x.dtype == wavecheck::DType::bf16) throw std::runtime_error("no kernel");
  }
  if (how == "steady-and-once") {
    static bool has_refused = false;
    has_refused |= x.dtype == wavecheck::DType::bf16;
    if (x.dtype == wavecheck::DType::bf16) throw std::runtime_error("no kernel");
    if (has_refused && x.dtype == wavecheck::DType::f16 && mkdir("crashed", S_IRWXU) == 0)
      std::abort();
    if (x.dtype == wavecheck::DType::f64 && mkdir("raced", S_IRWXU) == 0) return 1;
  }
  if (how == "always") {
    std::string word;
    for (int axis = 0; axis < x.rank; ++axis) word += static_cast<char>('a' + x.sizes[axis] % 26);
    throw std::runtime_error(word + std::string(100000, '!'));
  }
  if (*std::max_element(x.sizes.begin(), x.sizes.end()) <= 4) {
    if (how == "chat-and-crash") std::puts("all is well");
    return 0;
  }
  if (how.ends_with("crash")) {
    std::puts("about to \x1b[31mfall over");
    std::abort();
  }
  // As the kernel does when memory runs out. The folder marks that it has happened.
  if (how == "killed" || (how == "killed-once" && mkdir("killed", S_IRWXU) == 0)) raise(SIGKILL);
  if (how == "exit") _exit(0);
  if (how == "throw") throw std::runtime_error("<b>bad\x1b \xff</b>");
  if (how == "hang") {  // In a folder that is the tests' clock: see harness/runner/clock.hpp.
    const std::string file = std::to_string(getpid());
    std::ofstream(file + ".new") << 1e9;
    std::rename((file + ".new").c_str(), file.c_str());
    pause();
  }
  static bool has_failed = false;
  if (how == "once" && !std::exchange(has_failed, true)) return 1;
  return 0;
}

const module::Registration kRoll({"roll", roll});
const module::Registration kNarrow({.op = "curope", .forward = roll, .dtypes = "uint8"});

}  // namespace
