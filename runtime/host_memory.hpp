// Allocates results on the host, and finds out how much memory is left.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace gridjit::runtime {

inline constexpr std::size_t kCacheLine = 64;

/// Whether the machine, and the control groups of the process, can hold that much more.
bool has_host_memory(double bytes);

/// Refuses what the machine cannot hold: Linux would grant it and then kill the process.
void require_host_memory(std::size_t bytes, std::string_view purpose);

/// Whether the process's limits, such as `ulimit -v`, would let it allocate that much more.
bool has_room_for(std::size_t bytes);

/// For work in a library that would end the process, or be left broken, if an allocation failed.
void require_room_for(std::size_t bytes, std::string_view purpose);

/// Aligned to a cache line, and on huge pages if large.
std::shared_ptr<void> allocate_host(std::size_t bytes);

/// Outputs larger than this would only push everything else out of the CPU's caches.
std::size_t streaming_threshold();

/// Such as "1.5 GB".
std::string readable_size(double bytes);

}  // namespace gridjit::runtime
