#include "interrupt.hpp"

#include <gridjit/error.hpp>

namespace gridjit::console {

InterruptScope::InterruptScope() {
  interrupt_flag = false;
  ::sigaction(SIGINT, nullptr, &earlier_);
  // A shell has its background jobs ignore Ctrl-C.
  if (earlier_.sa_handler == SIG_IGN) return;
  // Without SA_RESTART, so that it also ends a wait for a pipe.
  struct sigaction action{};
  action.sa_handler = [](int) { interrupt_flag = true; };
  ::sigaction(SIGINT, &action, nullptr);
}

InterruptScope::~InterruptScope() { ::sigaction(SIGINT, &earlier_, nullptr); }

void throw_interrupted() { throw Error(ErrorKind::Cancelled, "interrupted"); }

}  // namespace gridjit::console
