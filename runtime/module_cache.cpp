#include "runtime/module_cache.hpp"

#include <chrono>
#include <optional>

#include "runtime/digest.hpp"

namespace gridjit::runtime {

std::shared_ptr<const void> ModuleCache::find(const Recipe& recipe, const Loader& load) {
  const std::string key = digest(build_id() + digest(recipe.identity));
  return memory_.get(key + std::string(recipe.linked_to), [&] {
    const auto start = std::chrono::steady_clock::now();
    std::optional<std::string> image = disk_.load(key);
    if (image) {
      ++from_disk_;
    } else {
      image = recipe.compile();
      ++compiled_;
      disk_.store(key, *image);
    }
    std::shared_ptr<const void> module = load(*image);
    seconds_ += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    ++*resident_;
    const void* const address = module.get();
    return std::shared_ptr<const void>(
        address, [held = std::move(module), resident = resident_](const void*) mutable {
          held.reset();
          --*resident;
        });
  });
}

Statistics ModuleCache::statistics() const { return {compiled_, from_disk_, *resident_, seconds_}; }

void ModuleCache::clear() {
  memory_.clear();
  disk_.clear();
}

}  // namespace gridjit::runtime
