#include "runtime/disk_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include <gridjit/error.hpp>

#include "runtime/digest.hpp"
#include "runtime/environment.hpp"
#include "runtime/files.hpp"

namespace gridjit::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kDigestLength = 32;
constexpr std::string_view kExtension = ".kernel";

struct Entry {
  fs::path path;
  std::uint64_t bytes;
  fs::file_time_type used;
};

fs::path default_directory() {
  if (const std::string own = environment("GRIDJIT_CACHE_DIR"); !own.empty()) return own;
  if (const fs::path base = environment("XDG_CACHE_HOME"); base.is_absolute())
    return base / "gridjit";
  if (const fs::path home = environment("HOME"); home.is_absolute()) return home / ".cache/gridjit";
  return {};
}

/// It covers the key and the build, so a renamed or foreign entry fails like a damaged one.
std::string checksum(const std::string& key, std::string_view image) {
  return digest(build_id() + key + digest(image));
}

/// Includes the temporary files of writers that were killed.
std::vector<Entry> list_entries(const fs::path& directory) {
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator file(directory, error), end; !error && file != end;
       file.increment(error)) {
    const std::string name = file->path().filename();
    if (name.find_first_not_of("0123456789abcdef") != kDigestLength ||
        name.compare(kDigestLength, kExtension.size(), kExtension) != 0) {
      continue;
    }
    std::error_code vanished;
    const std::uint64_t bytes = file->file_size(vanished);
    if (!vanished) entries.push_back({file->path(), bytes, file->last_write_time(vanished)});
  }
  return entries;
}

}  // namespace

DiskCache::DiskCache(const std::string& directory, std::uint64_t capacity) : capacity_(capacity) {
  const fs::path chosen = directory.empty() ? default_directory() : fs::path(directory);
  std::error_code ignored;
  if (capacity > 0 && !chosen.empty()) directory_ = fs::absolute(chosen, ignored);
  if (!directory_.has_filename()) directory_ = directory_.parent_path();
}

bool DiskCache::is_private() const {
  struct stat status{};
  return ::stat(directory_.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == ::geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::optional<std::string> DiskCache::load(const std::string& key) const {
  if (!is_private()) return std::nullopt;
  const fs::path path = directory_ / (key + std::string(kExtension));
  const std::optional<std::string> contents = read_file(path);
  if (!contents || contents->size() < kDigestLength) return std::nullopt;
  std::string image = contents->substr(kDigestLength);
  if (!contents->starts_with(checksum(key, image))) return std::nullopt;
  ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0);  // Eviction goes by this time.
  return image;
}

void DiskCache::store(const std::string& key, std::string_view image) {
  if (directory_.empty()) return;
  std::error_code ignored;
  fs::create_directories(directory_.parent_path(), ignored);
  ::mkdir(directory_.c_str(), S_IRWXU);
  if (!is_private()) return;
  const std::string contents = checksum(key, image).append(image);
  if (!publish_file(directory_ / (key + std::string(kExtension)), contents)) return;

  // Listing a full cache takes longer than a compile, so it is done about once per sixteenth of
  // the capacity. The key serves as a lot, so that processes which store once take their share.
  const std::uint64_t period = std::max<std::uint64_t>(capacity_ / 16, 1);
  const std::lock_guard lock(mutex_);
  stored_since_eviction_ += contents.size();
  if (stored_since_eviction_ >= period ||
      std::hash<std::string>{}(key) % period < contents.size()) {
    evict();
    stored_since_eviction_ = 0;
  }
}

void DiskCache::evict() {
  std::vector<Entry> entries = list_entries(directory_);
  std::ranges::sort(entries, std::greater{}, &Entry::used);
  const std::uint64_t goal = capacity_ - capacity_ / 4;
  std::uint64_t kept = 0;
  for (const Entry& entry : entries) {
    kept += entry.bytes;
    std::error_code ignored;
    if (kept > goal) fs::remove(entry.path, ignored);
  }
}

CacheUsage DiskCache::usage() const {
  CacheUsage usage{.directory = directory_, .capacity = capacity_};
  std::error_code ignored;
  if (fs::exists(directory_, ignored) && !is_private()) {
    usage.problem = "it is not a folder that only this user can write to";
  }
  for (const Entry& entry : list_entries(directory_)) {
    ++usage.entries;
    usage.bytes += entry.bytes;
  }
  return usage;
}

void DiskCache::clear() const {
  for (const Entry& entry : list_entries(directory_)) {
    std::error_code error;
    fs::remove(entry.path, error);
    if (error) {
      throw Error(ErrorKind::Argument,
                  fmt::format("cannot remove {}: {}", entry.path.string(), error.message()));
    }
  }
}

}  // namespace gridjit::runtime
