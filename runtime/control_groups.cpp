#include "runtime/control_groups.hpp"

#include <algorithm>
#include <filesystem>
#include <sstream>
#include <string>

#include "runtime/environment.hpp"
#include "runtime/kernel_files.hpp"

namespace gridjit::runtime {
namespace {

using Limit = std::optional<std::uint64_t>;
using LimitReader = Limit (*)(const std::filesystem::path& group);

/// The least that the readers find, each in the groups of its version.
Limit tightest_limit(const std::string& controller, LimitReader version_1, LimitReader version_2) {
  const std::string root = environment("GRIDJIT_SYSTEM_ROOT");
  Limit tightest;
  const auto climb = [&](const std::filesystem::path& mount, std::filesystem::path group,
                         LimitReader read) {
    for (;; group = group.parent_path()) {
      if (const Limit limit = read(mount / group))
        tightest = std::min(*limit, tightest.value_or(*limit));
      if (group.empty()) return;
    }
  };
  // A line is as "4:cpu,cpuacct:/pod/job", and version 2's names no controller.
  std::istringstream lines(read_file(root + "/proc/self/cgroup").value_or(""));
  for (std::string id, controllers, group; std::getline(lines, id, ':') &&
                                           std::getline(lines, controllers, ':') &&
                                           std::getline(lines, group);) {
    const std::filesystem::path mounts = root + "/sys/fs/cgroup";
    const std::filesystem::path own = std::filesystem::path(group).relative_path();
    if (controllers.empty()) {
      climb(mounts, own, version_2);
    } else if (("," + controllers + ",").find("," + controller + ",") != std::string::npos) {
      // Controllers that share a mount usually have a link to it each, but need not.
      std::error_code ignored;
      const bool has_link = std::filesystem::exists(mounts / controller, ignored);
      climb(mounts / (has_link ? controller : controllers), own, version_1);
    }
  }
  return tightest;
}

/// What the group's processes hold besides `used_label` is cache, which the kernel gives up.
Limit memory_left(const std::filesystem::path& group, std::string_view limit_file,
                  std::string_view used_label) {
  const Limit limit = read_number(group / limit_file);
  if (!limit) return std::nullopt;
  return *limit - std::min(*limit, read_number(group / "memory.stat", used_label).value_or(0));
}

/// Where there is no quota, its file has "max" or -1, and neither reads as a number.
Limit whole_cpus(Limit quota, Limit period) {
  if (!quota || !period || *quota == 0 || *period == 0) return std::nullopt;
  return (*quota - 1) / *period + 1;
}

}  // namespace

std::optional<std::uint64_t> memory_left_in_control_groups() {
  return tightest_limit(
      "memory",
      [](const auto& group) { return memory_left(group, "memory.limit_in_bytes", "total_rss "); },
      [](const auto& group) { return memory_left(group, "memory.max", "anon "); });
}

std::optional<std::uint64_t> cpus_in_control_groups() {
  return tightest_limit(
      "cpu",
      [](const auto& group) {
        return whole_cpus(read_number(group / "cpu.cfs_quota_us"),
                          read_number(group / "cpu.cfs_period_us"));
      },
      [](const auto& group) {
        return whole_cpus(read_number(group / "cpu.max"), read_number(group / "cpu.max", " "));
      });
}

}  // namespace gridjit::runtime
