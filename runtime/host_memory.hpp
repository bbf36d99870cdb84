// Allocates results on the host.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace gridjit::runtime {

inline constexpr std::size_t kCacheLine = 64;

/// Refuses what the machine cannot hold: Linux would grant it and then kill the process.
void require_host_memory(std::size_t bytes, std::string_view purpose);

/// Aligned to a cache line, and on huge pages if large.
std::shared_ptr<void> allocate_host(std::size_t bytes);

/// Outputs larger than this would only push everything else out of the CPU's caches.
std::size_t streaming_threshold();

/// Such as "1.5 GB".
std::string readable_size(double bytes);

}  // namespace gridjit::runtime
