// Watches a whole program, which no harness drives: `wavecheck exec`. Each launch runs as soon as
// it is made, so that what goes wrong is told while its caller is on the stack. The device goes on
// after a fault, and so does the launch unless it has left its memory, trapped or cannot end.
#pragma once

#include <cstddef>

namespace wavecheck::emulator {

/// The device cannot do what it was asked to, which is no fault of the program's.
void note_limit(const char* reason);

}  // namespace wavecheck::emulator

extern "C" {

/// `news` is "launch", "warning", "fault", "stop" for a fault that ended its work, or "limit". It
/// is called on the thread that caused the news, and with the device unlocked.
using WavecheckListener = void (*)(const char* news, const char* kind, const char* site,
                                   const char* message);

/// `racy_kernels` has a glob on each line. Lines about slow launches are added to the file
/// `progress`, and such a launch ends the process once that file is gone.
void wavecheck_watch_start(WavecheckListener listener, const char* runtime,
                           const char* racy_kernels, const char* progress);

/// What a line about a slow launch says of its caller.
void wavecheck_watch_name_caller(const char* words);

/// Names the allocation that holds `data`, if there is one.
void wavecheck_watch_label(const void* data, const char* label);

/// What this thread allocates from now on may turn out to be a result.
void wavecheck_watch_begin_call();
/// No kernel may have left an unset value in those of them that start at `results`. It also drops
/// the thread's unread error, which has been told.
void wavecheck_watch_end_call(const void* const* results, std::size_t count);

/// Everything so far comes before everything that follows, as between two tests.
void wavecheck_watch_start_afresh();
}
