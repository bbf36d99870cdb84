// Tells whether the process is exiting. A host's static destructor may evaluate then, when LLVM has
// already destroyed tables that it made on first use, so nothing may be compiled.
#pragma once

namespace gridjit::muparser {

/// `exit` destroys its own thread's objects before any static one. So if the main thread has called
/// this, the flag is up in time.
void watch_this_thread();

/// For other hosts, call it after compiling: the flag is then up before what that made is gone.
void watch_statics();

bool is_exiting();

}  // namespace gridjit::muparser
