#include "job.hpp"

#include <unistd.h>

#include <cstdlib>

#include <gridjit/error.hpp>

namespace gridjit::console {

RunningJob::RunningJob(const Job& job, const std::function<void(double)>& progress) : Job(job) {
  if (!options.should_stop) options.should_stop = is_interrupted;
  // Reports cost a GPU a wait after each launch.
  if (!options.progress && ::isatty(STDERR_FILENO) == 1) options.progress = progress;

  const char* preset = std::getenv("GRIDJIT_DEVICE");
  const bool is_preset = options.device == Device() && preset != nullptr &&
                         std::string_view(preset).starts_with("cuda");
  const Device device = is_preset ? Device(preset) : options.device;
  if (!device.is_accelerator()) return;
  for (Input& input : inputs) {
    if (input.array() != nullptr) input = {input.name(), input.array()->to(device)};
  }
  std::vector<Output> outs;
  for (const Output& out : options.out)
    outs.push_back({out.name, outs_.emplace_back(Array(out.view).to(device)).view()});
  options.out = outs;
}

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
