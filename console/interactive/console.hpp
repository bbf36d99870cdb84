// The interactive console.
#pragma once

namespace gridjit::console {

/// Returns the program's exit status.
int run_console();

}  // namespace gridjit::console
