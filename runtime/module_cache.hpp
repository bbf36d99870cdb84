// Finds a module in memory or on disk, and compiles it only failing both.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <gridjit/engine.hpp>

#include "runtime/disk_cache.hpp"
#include "runtime/memory_cache.hpp"

namespace gridjit::runtime {

struct Recipe {
  /// Everything that the image depends on, apart from gridjit's build.
  std::string_view identity;
  /// What it is loaded into, where an image can be loaded more than once.
  std::string_view linked_to;
  std::function<std::string()> compile;
};

class ModuleCache {
 public:
  explicit ModuleCache(const EngineOptions& options)
      : disk_(options.cache_dir, options.disk_cache_bytes), memory_(options.memory_cache_entries) {}

  /// `load` takes the image and returns a unique_ptr<Module>.
  template <class Module, class Load>
  std::shared_ptr<const Module> get(const Recipe& recipe, const Load& load) {
    return std::static_pointer_cast<const Module>(find(recipe, [&](const std::string& image) {
      return std::shared_ptr<const void>(load(image));
    }));
  }

  [[nodiscard]] Statistics statistics() const;
  [[nodiscard]] CacheUsage usage() const { return disk_.usage(); }
  void clear();

 private:
  using Loader = std::function<std::shared_ptr<const void>(const std::string&)>;
  using Counter = std::atomic<std::uint64_t>;

  std::shared_ptr<const void> find(const Recipe& recipe, const Loader& load);

  DiskCache disk_;
  MemoryCache<const void> memory_;
  Counter compiled_ = 0;
  Counter from_disk_ = 0;
  std::atomic<double> seconds_ = 0;
  std::shared_ptr<Counter> resident_ = std::make_shared<Counter>(0);
};

}  // namespace gridjit::runtime
