// What the supervisor and a worker say to each other: a line of JSON a message. Both come from one
// build, so the form is free to change.
//
// The supervisor knows no operator and links no libtorch. All that needs either happens in a
// worker.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "harness/base/source_blocks.hpp"
#include "harness/case/build.hpp"
#include "harness/case/case_json.hpp"
#include "harness/case/evidence.hpp"
#include "harness/case/move.hpp"
#include "harness/case/search_result.hpp"
#include "harness/case/seed.hpp"
#include "harness/case/traits.hpp"
#include "harness/case/verdict.hpp"

namespace wavecheck::protocol {

/// A worker inherits its end of the socket as this descriptor.
inline constexpr int kWorkerSocket = 3;
/// And the file of its StepBoard as this one.
inline constexpr int kWorkerBoard = 4;
/// And as this one, a file for the answers that need not wake the supervisor.
inline constexpr int kWorkerAnswers = 5;

/// From a worker's SIGTERM to its SIGKILL. A build that is cut off must get to remove its lock
/// file, or every later use of its cache waits for ever.
inline constexpr std::chrono::seconds kGrace{3};

using Source = std::variant<Seed, Case>;
Strength strength_of(const Source& source);

/// The first request. With no device, the worker opens nothing and can only say what it knows. A
/// later one may change anything but the device.
struct Open {
  Setup setup;
  std::string modules;
  std::vector<std::string> wanted = {};  ///< Globs of operators. Some are loaded only on demand.
  bool counts_blocks = false;  ///< Only on an emulated device, and only in the first request.
  WAVECHECK_FIELDS(setup, modules, wanted, counts_blocks)
};
/// The settled case that a source stands for, with the options that the target lacks reset.
struct Resolve {
  Source source;
  WAVECHECK_FIELDS(source)
};
/// Triton compiles a variant of a kernel for each kind of case, which takes far longer than a
/// check.
enum class Variants : std::uint8_t {
  any,
  afresh,  ///< Any, and the worker first forgets those that it has launched.
  known,   ///< A case that needs one that the worker has not launched is cut short.
};
inline constexpr std::chrono::milliseconds kCheckingTime{40};
/// Waking the other process takes longer than a small case does, so a request may hold several. The
/// worker goes on to the next only within kCheckingTime, and while no case has failed or printed
/// anything. It sends the answer for the last that it checks, and files the others as they come.
struct Check {
  std::vector<Source> sources;
  std::vector<std::string> properties;  ///< Empty means all.
  Variants variants = Variants::any;
  WAVECHECK_FIELDS(sources, properties, variants)
};
struct Shrink {
  Case subject;
  WAVECHECK_FIELDS(subject)
};
/// Runs the conventional test of an operator. It is answered as a Check is.
struct CheckConventionally {
  std::string op;
  WAVECHECK_FIELDS(op)
};
/// Has the target compile what it compiles on first use. It is answered as a Check is, where
/// `launched_nothing` says that a search would have no launch to see.
struct Warm {
  std::string op;
  WAVECHECK_FIELDS(op)
};
/// Asks for a Python script that repeats the case. The answer is its text.
struct Emit {
  Case subject;
  Verdict verdict;
  WAVECHECK_FIELDS(subject, verdict)
};
/// Asks how many bytes of the device the case takes at once. The answer is a number.
struct Weigh {
  Source source;
  WAVECHECK_FIELDS(source)
};
/// Has a failing case's tensors written to `file`. The answer is an Evidence.
struct Witness {
  Case subject;
  Verdict verdict;
  std::string file;
  bool calls_target = true;
  WAVECHECK_FIELDS(subject, verdict, file, calls_target)
};
/// The answer is a Build.
struct Describe {
  WAVECHECK_FIELDS()
};
/// Has the worker search for an operator's thresholds. The answer is a SearchResult. On an emulated
/// device, the process is then fit for nothing but more searches: see Depth.
struct Seek {
  std::string op;
  std::uint64_t seed = 0;
  bool is_long = false;
  bool files_probes = false;  ///< It files each case before it probes it, to place a crash.
  WAVECHECK_FIELDS(op, seed, is_long, files_probes)
};
using Request = std::variant<Open, Resolve, Check, Shrink, CheckConventionally, Warm, Emit, Weigh,
                             Witness, Describe, Seek>;

struct Entry {
  std::string name;
  std::string summary;
  std::vector<std::string> properties = {};  ///< Of an operator: those that make sense for it.
  bool is_timed = false;                     ///< Of a property: it checks timed cases.
  bool streams = false;                      ///< Of an operator: it has full cases.
  bool has_own_cases = false;  ///< Of an operator: they do not come from our generator.
  // Of an operator that the target has: see Duty.
  std::vector<std::string> dtypes = {};
  bool owes_gradient = false;
  // Of an operator: the names in its signature.
  std::vector<std::string> tensors = {};
  std::vector<std::string> dims = {};
  std::vector<std::string> attributes = {};
  /// Of an operator that has cases of the classes `count` and `axis`: how many axes may be long.
  std::optional<int> long_axes = std::nullopt;
  WAVECHECK_FIELDS(name, summary, properties, is_timed, streams, has_own_cases, dtypes,
                   owes_gradient, tensors, dims, attributes, long_axes)
};
/// Answers Open.
struct Catalog {
  std::vector<Entry> operators;
  std::vector<Entry> properties;
  std::string libtorch;
  std::vector<std::string> implemented = {};  ///< The operators that the target has.
  std::string product = {};
  std::string runtime = {};
  int wave_size = 0;
  bool runs_samples = false;
  int filling_bits = 0;
  bool needs_warming = false;
  bool models_cost = false;
  std::string bus_address = {};
  double free_bytes = 0;
  WAVECHECK_FIELDS(operators, properties, libtorch, implemented, product, runtime, wave_size,
                   runs_samples, filling_bits, needs_warming, models_cost, bus_address, free_bytes)
};
/// Answers Check.
struct Checked {
  Verdict verdict;
  Traits traits = 0;
  bool healthy = true;              ///< If not, the worker must be replaced.
  emulator::BlockNews blocks = {};  ///< If they are counted: what this process has not yet told.
  // As in an Entry of the journal.
  std::int64_t work = 0;
  std::string dtype = {};
  bool launched_nothing = false;
  /// Of a seed that was skipped for what the target declares: what makes it name its stand-in.
  std::optional<Narrowing> stand_in = std::nullopt;
  KernelNews kernels = {};     ///< What this process has not yet told.
  bool needs_variant = false;  ///< It was cut short, and the verdict means nothing.
  WAVECHECK_FIELDS(verdict, traits, healthy, blocks, work, dtype, launched_nothing, stand_in,
                   kernels, needs_variant)
};
/// Answers any request that the worker could not carry out.
struct Refusal {
  enum class Cause : std::uint8_t { usage, unavailable, internal } cause;
  std::string message;
  WAVECHECK_FIELDS(cause, message)
};
using Response = std::variant<Catalog, Case, Checked, std::vector<Move>, Refusal, std::string,
                              double, Evidence, Build, SearchResult>;

std::string encode(const Request& request);
std::string encode(const Response& response);
Request decode_request(const std::string& line);
Response decode_response(const std::string& line);

}  // namespace wavecheck::protocol
