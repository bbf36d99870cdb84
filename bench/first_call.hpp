// Times the first call of a new process.
#pragma once

#include <gridjit/device.hpp>

namespace bench {

/// Milliseconds beyond a warm call.
struct FirstCall {
  double compiling;
  double from_disk;
};

/// It forks, so call it before this process has used gridjit or started a thread.
FirstCall time_first_call(gridjit::Device device, int rounds);
void print_first_call(const FirstCall& times);

}  // namespace bench
