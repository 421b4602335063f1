// Carries out the supervisor's requests, for one target on one device.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>

#include "harness/check/execution.hpp"
#include "harness/devices/block_counting.hpp"
#include "harness/devices/launch_recording.hpp"
#include "harness/worker/protocol/protocol.hpp"
#include "harness/worker/protocol/step_board.hpp"

namespace wavecheck {

class Server {
 public:
  using Send = std::function<void(const protocol::Response&)>;

  /// `file` is for the answers that are not sent.
  Server(Send send, Send file, StepBoard& board)
      : send_(std::move(send)), file_(std::move(file)), board_(board) {}

  /// Sends the answer, which is a Refusal if anything is thrown.
  void serve(const protocol::Request& request);

 private:
  protocol::Response answer(const protocol::Open& open);
  protocol::Response answer(const protocol::Resolve& resolve);
  protocol::Response answer(const protocol::Check& check);
  protocol::Response answer(const protocol::CheckConventionally& check);
  protocol::Response answer(const protocol::Shrink& shrink);
  protocol::Response answer(const protocol::Warm& request);
  protocol::Response answer(const protocol::Emit& emit);
  protocol::Response answer(const protocol::Weigh& weigh);
  protocol::Response answer(const protocol::Witness& witness);
  protocol::Response answer(const protocol::Describe& describe);
  protocol::Response answer(const protocol::Seek& seek);
  protocol::Checked check_one(const protocol::Source& source, const protocol::Check& check);
  /// Warms the operator, the first time.
  bool launches_kernels(const Operator& op);
  void load(const protocol::Open& open);
  /// After a case. A timed or skipped one reaches no block.
  BlockNews block_news(const Case& subject, const Verdict& verdict);
  /// After a case.
  KernelNews kernel_news();
  /// The reference holds until the next call.
  const Operator& operator_for(const std::string& name, const std::string& literal);
  const Operator& implemented(const std::string& name, const std::string& literal = {});
  Case case_for(const protocol::Source& source);

  Send send_;
  Send file_;
  StepBoard& board_;
  std::string modules_;
  std::unique_ptr<Device> device_;
  BlockCounting* counting_ = nullptr;     ///< The device, if it counts blocks.
  LaunchRecording* recording_ = nullptr;  ///< The device, if it sees launches.
  std::set<std::string> told_launched_;
  bool may_run_triton_ = false;
  std::unique_ptr<Target> target_;
  std::optional<Bench> bench_;
  std::optional<Operator> specialised_;  ///< For `literal_`.
  std::string literal_;
  /// Whether each operator that was warmed launches kernels.
  std::map<std::string, bool> launches_;
};

}  // namespace wavecheck
