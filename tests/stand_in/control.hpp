// What tests can ask of the stand-in driver beyond CUDA's own interface. Also, $STAND_IN_VERSION is
// the CUDA version that it reports, and with $STAND_IN_IS_STUB it answers as the toolkit's stub
// does.
#pragma once

#include <cstddef>

extern "C" {

/// Makes the next call of that name return `result` and do nothing. A `result` of 0 disarms it.
[[gnu::visibility("default")]] void stand_in_fail_next(const char* call, int result);
/// Lets `calls` pass, whatever their names, and has the next return `result`; one that releases
/// something still does. Returns how many were yet to pass for the last such order, or -1 if it was
/// carried out. In a new process, $STAND_IN_FAILS_AFTER gives `calls`.
[[gnu::visibility("default")]] long stand_in_fail_after(long calls, int result);
[[gnu::visibility("default")]] std::size_t stand_in_calls(const char* call);
/// The allocations, modules and events that have not been freed.
[[gnu::visibility("default")]] std::size_t stand_in_resources();
/// The most bytes that were allocated at once on the first GPU, since this was last asked.
[[gnu::visibility("default")]] std::size_t stand_in_peak_bytes();
/// The operations that wait for their stream to be synchronised.
[[gnu::visibility("default")]] std::size_t stand_in_queued();
}
