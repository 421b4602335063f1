#include "harness/worker/protocol/step_board.hpp"

#include <sys/mman.h>

namespace wavecheck {

Descriptor StepBoard::make_file() {
  Descriptor file(memfd_create("worker-step", MFD_CLOEXEC), "memfd_create");
  if (ftruncate(file.get(), sizeof(Step)) != 0)
    throw std::system_error(errno, std::generic_category(), "ftruncate");
  return file;
}

StepBoard::StepBoard(const Descriptor& file) {
  void* memory = mmap(nullptr, sizeof(Step), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  latest_ = static_cast<std::atomic<Step>*>(memory);
}

StepBoard::~StepBoard() {
  munmap(latest_, sizeof(Step));
}

std::optional<StepBoard::Step> StepBoard::take() {
  const Step step = latest_->exchange({});
  return step.weight == 0 ? std::nullopt : std::optional(step);
}

}  // namespace wavecheck
