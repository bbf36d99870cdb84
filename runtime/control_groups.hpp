// Reads the limits that containers and batch schedulers set through Linux's control groups.
//
// A limit may stand on the process's own group or on any parent, in the one hierarchy of version 2
// or in version 1's for its controller, and the tightest counts. A process in `/pod/job`, where
// `pod/cpu.max` is "150000 100000", has the time of 1.5 CPUs, and so can keep 2 threads busy.
#pragma once

#include <cstdint>
#include <optional>

namespace gridjit::runtime {

/// The bytes that the process may yet take.
std::optional<std::uint64_t> memory_left_in_control_groups();

/// How many CPUs' time the process may use, rounded up.
std::optional<std::uint64_t> cpus_in_control_groups();

}  // namespace gridjit::runtime
