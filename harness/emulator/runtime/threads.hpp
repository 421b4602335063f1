// Runs the blocks of a long launch on several threads, with the verdict that one would give.
//
// It is a bet that the blocks are independent and right. Each thread has a part of every observer.
// If anything is amiss, or two threads have met in memory, the stores are undone and the blocks run
// in turn after all, under observers that have seen none of it.
#pragma once

#include "harness/emulator/execution/executor.hpp"
#include "harness/emulator/execution/schedule.hpp"

namespace wavecheck::emulator {

/// Runs all the blocks. `executor` has yet to run one of `dispatch`.
void run_blocks(Executor& executor, Dispatch& dispatch, const BlockOrder& order, int threads);

}  // namespace wavecheck::emulator
