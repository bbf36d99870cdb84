// Compiled modules on disk. Every failure here costs a compile, and none is an error.
#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include <gridjit/engine.hpp>

namespace gridjit::runtime {

class DiskCache {
 public:
  /// An empty `directory` means the user's default. A `capacity` of 0 turns the cache off.
  DiskCache(const std::string& directory, std::uint64_t capacity);

  /// Nothing if the entry is missing, damaged or from another build. `key` is a digest.
  [[nodiscard]] std::optional<std::string> load(const std::string& key) const;
  void store(const std::string& key, std::string_view image);

  [[nodiscard]] CacheUsage usage() const;
  /// Removes gridjit's own files and no others.
  void clear() const;

 private:
  /// Entries are code that we run, so only a folder that nobody else can write to is trusted.
  [[nodiscard]] bool is_private() const;
  void evict();

  std::filesystem::path directory_;
  std::uint64_t capacity_;
  std::mutex mutex_;
  std::uint64_t stored_since_eviction_ = 0;
};

}  // namespace gridjit::runtime
