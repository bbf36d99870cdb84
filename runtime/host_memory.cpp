#include "runtime/host_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <optional>

#include <fmt/format.h>

#include <gridjit/error.hpp>

#include "runtime/control_groups.hpp"
#include "runtime/kernel_files.hpp"

namespace gridjit::runtime {
namespace {

#ifdef __has_feature
constexpr bool kHasAddressSanitizer = __has_feature(address_sanitizer);
#else
constexpr bool kHasAddressSanitizer = false;
#endif

constexpr std::size_t kHugePage = std::size_t{2} << 20U;
constexpr std::size_t kKibibyte = 1024;
/// Smaller blocks are rounded up and reused, which would hide errors from AddressSanitizer.
constexpr std::size_t kMostReusedBytes = kHasAddressSanitizer ? kCacheLine : 64 * kKibibyte;
/// Asking the kernel what is free takes longer than filling a result smaller than this.
constexpr std::size_t kCheckedSize = std::size_t{16} << 20U;

std::uint64_t available_bytes() {
  const std::uint64_t room =
      memory_left_in_control_groups().value_or(std::numeric_limits<std::uint64_t>::max());
  const auto free_kib = read_number("/proc/meminfo", "MemAvailable:");
  if (!free_kib) return room;
  return std::min(room, (*free_kib + read_number("/proc/meminfo", "SwapFree:").value_or(0)) * 1024);
}

[[noreturn]] void refuse(std::string_view purpose, std::size_t bytes, const std::string& reason) {
  throw Error(ErrorKind::Memory,
              fmt::format("{} needs {} of memory, but {}; use fewer points or a region", purpose,
                          readable_size(static_cast<double>(bytes)), reason));
}

/// posix_memalign bypasses the allocator's caches, and those end at 1 kB, which a call of a few
/// microseconds would feel. So a tiny block is aligned within a larger one, and of the others, the
/// last to be freed of each size is kept for the next call.
std::shared_ptr<void> allocate_small(std::size_t bytes) {
  if (bytes <= kKibibyte) {
    std::size_t room = bytes + kCacheLine;
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): one allocation holds the count and the bytes.
    auto block = std::make_shared_for_overwrite<std::byte[]>(room);
    void* start = block.get();
    return {std::move(block), std::align(kCacheLine, bytes, start, room)};
  }
  static std::array<std::atomic<void*>, kMostReusedBytes / kKibibyte + 1> spares{};
  const std::size_t kibibytes = (bytes + kKibibyte - 1) / kKibibyte;
  std::atomic<void*>& spare = spares[kibibytes];
  void* memory = spare.exchange(nullptr);
  if (memory == nullptr) memory = std::aligned_alloc(kCacheLine, kibibytes * kKibibyte);
  if (memory == nullptr) refuse("the result", bytes, "the system refused to allocate it");
  return {memory, [&spare](void* freed) { std::free(spare.exchange(freed)); }};
}

/// glibc reuses a block of up to 32 MiB once it has freed one as large. An aligned request is
/// larger than what it later frees, so each would be mapped afresh, and its pages zeroed again.
std::shared_ptr<void> allocate_large(std::size_t bytes) {
  std::size_t room = bytes + kHugePage;
  void* start = std::malloc(room);
  if (start == nullptr) refuse("the result", bytes, "the system refused to allocate it");
  const std::shared_ptr<void> block(start, std::free);
  std::align(kHugePage, bytes, start, room);
  ::madvise(start, bytes, MADV_HUGEPAGE);
  return {block, start};
}

}  // namespace

bool has_host_memory(double bytes) {
  return bytes < kCheckedSize || bytes <= static_cast<double>(available_bytes());
}

void require_host_memory(std::size_t bytes, std::string_view purpose) {
  if (bytes < kCheckedSize) return;
  if (const std::uint64_t available = available_bytes(); bytes > available) {
    refuse(purpose, bytes,
           fmt::format("only {} is available", readable_size(static_cast<double>(available))));
  }
}

bool has_room_for(std::size_t bytes) {
  void* const trial = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (trial == MAP_FAILED) return false;
  ::munmap(trial, bytes);
  return true;
}

void require_room_for(std::size_t bytes, std::string_view purpose) {
  if (has_room_for(bytes)) return;
  throw Error(ErrorKind::Memory,
              fmt::format("{} may need {} of memory, which the system refuses to this process",
                          purpose, readable_size(static_cast<double>(bytes))));
}

std::shared_ptr<void> allocate_host(std::size_t bytes) {
  if (bytes <= kMostReusedBytes) return allocate_small(bytes);
  require_host_memory(bytes, "the result");
  if (bytes >= 2 * kHugePage) return allocate_large(bytes);
  void* memory = nullptr;
  if (::posix_memalign(&memory, kCacheLine, bytes) != 0)
    refuse("the result", bytes, "the system refused to allocate it");
  return {memory, std::free};
}

std::size_t streaming_threshold() {
  // A server's cache is larger than this, but is shared with many other cores.
  constexpr long kMost = 32L << 20U;
  static const long last_level = ::sysconf(_SC_LEVEL3_CACHE_SIZE);
  return static_cast<std::size_t>(last_level > 0 ? std::min(last_level, kMost) : kMost);
}

std::string readable_size(double bytes) {
  constexpr std::array kUnits{"bytes", "kB", "MB", "GB", "TB", "PB", "EB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < kUnits.size(); ++unit) bytes /= 1000;
  return fmt::format("{:.3g} {}", bytes, kUnits[unit]);
}

}  // namespace gridjit::runtime
