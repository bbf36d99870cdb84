#include "runtime/host_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <limits>
#include <optional>

#include <fmt/core.h>

#include <gridjit/error.hpp>

#include "runtime/files.hpp"

namespace gridjit::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kHugePage = std::size_t{2} << 20U;
/// Asking the kernel what is free takes longer than filling a result smaller than this.
constexpr std::size_t kCheckedSize = std::size_t{16} << 20U;

/// The number that follows `label` in a file of the kernel's.
std::optional<std::uint64_t> read_number(const fs::path& path, std::string_view label = {}) {
  const std::string text = read_file(path).value_or("");
  const std::size_t found = text.find(label);
  if (found == std::string::npos) return std::nullopt;
  const std::size_t begin =
      std::min(text.find_first_not_of(' ', found + label.size()), text.size());
  std::uint64_t value = 0;
  const auto result = std::from_chars(text.data() + begin, text.data() + text.size(), value);
  return result.ec == std::errc() ? std::optional(value) : std::nullopt;
}

/// Containers and batch schedulers limit memory through the process's control group or a parent.
std::uint64_t room_in_control_groups() {
  std::uint64_t room = std::numeric_limits<std::uint64_t>::max();
  const std::string groups = read_file("/proc/self/cgroup").value_or("");
  const auto scan = [&](std::string_view entry, const fs::path& root, std::string_view limit_file,
                        std::string_view used_label) {
    const std::size_t found = groups.find(entry);
    if (found == std::string::npos) return;
    const std::size_t begin = found + entry.size();
    for (fs::path group = groups.substr(begin, groups.find('\n', begin) - begin);;
         group = group.parent_path()) {
      if (const auto limit = read_number(root / group / limit_file)) {
        const std::uint64_t used =
            read_number(root / group / "memory.stat", used_label).value_or(0);
        room = std::min(room, *limit - std::min(*limit, used));
      }
      if (!group.has_relative_path()) return;
    }
  };
  scan("0::/", "/sys/fs/cgroup", "memory.max", "anon ");
  scan(":memory:/", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss ");
  return room;
}

std::uint64_t available_bytes() {
  const std::uint64_t room = room_in_control_groups();
  const auto free_kib = read_number("/proc/meminfo", "MemAvailable:");
  if (!free_kib) return room;
  return std::min(room, (*free_kib + read_number("/proc/meminfo", "SwapFree:").value_or(0)) * 1024);
}

[[noreturn]] void refuse(std::string_view purpose, std::size_t bytes, const std::string& reason) {
  throw Error(ErrorKind::Memory,
              fmt::format("{} needs {} of memory, but {}; use fewer points or a region", purpose,
                          readable_size(static_cast<double>(bytes)), reason));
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
  // posix_memalign bypasses the allocator's caches, which a call of a few microseconds would feel.
  if (bytes <= kCacheLine) {
    std::size_t room = 2 * kCacheLine;
    const auto block = std::make_shared<std::array<std::byte, 2 * kCacheLine>>();
    void* start = block->data();
    return {block, std::align(kCacheLine, kCacheLine, start, room)};
  }
  require_host_memory(bytes, "the result");
  const bool is_large = bytes >= 2 * kHugePage;
  void* memory = nullptr;
  if (::posix_memalign(&memory, is_large ? kHugePage : kCacheLine,
                       std::max<std::size_t>(bytes, 1)) != 0) {
    refuse("the result", bytes, "the system refused to allocate it");
  }
  if (is_large) ::madvise(memory, bytes, MADV_HUGEPAGE);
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
