// A bounded cache of shared values, least recently used out first.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "runtime/monitor.hpp"

namespace gridjit::runtime {

template <class Value>
class MemoryCache {
 public:
  explicit MemoryCache(std::size_t capacity) : capacity_(capacity) {}

  /// Threads that ask for one key call `make` once; other keys do not wait for it. If `make`
  /// throws, as it does when its call is stopped, the next to ask tries again.
  template <class Make>
  std::shared_ptr<Value> get(std::string_view key, const Make& make) {
    std::shared_ptr<Slot> slot;
    if (std::shared_ptr<Value> value = find_or_add(key, slot)) return value;
    const std::unique_lock lock = lock_unless_stopped(slot->mutex);
    if (slot->value == nullptr) {
      std::shared_ptr<Value> made = make();
      const std::lock_guard publishing(mutex_);
      // The host may have asked for the same key from within `make`.
      slot->value.swap(made);
    }
    return slot->value;
  }

  void clear() {
    Slots dropped;
    const std::lock_guard lock(mutex_);
    by_key_.clear();
    dropped.swap(recent_);
  }

 private:
  struct Slot {
    std::string key;
    CompileMutex mutex;
    std::shared_ptr<Value> value;  ///< It is set under both locks, and read under either.
  };
  using Slots = std::list<std::shared_ptr<Slot>>;

  /// The value if it has been made. Otherwise `slot` is where it belongs.
  std::shared_ptr<Value> find_or_add(std::string_view key, std::shared_ptr<Slot>& slot) {
    Slots dropped;  // Freed after the lock is released, since unloading code can take long.
    const std::lock_guard lock(mutex_);
    if (const auto found = by_key_.find(key); found != by_key_.end()) {
      recent_.splice(recent_.begin(), recent_, found->second);
      if (recent_.front()->value == nullptr) slot = recent_.front();
      return recent_.front()->value;
    }
    slot = std::make_shared<Slot>();
    slot->key = key;
    recent_.push_front(slot);
    by_key_.emplace(slot->key, recent_.begin());
    if (recent_.size() > capacity_) {
      by_key_.erase(recent_.back()->key);
      dropped.splice(dropped.begin(), recent_, std::prev(recent_.end()));
    }
    return nullptr;
  }

  std::size_t capacity_;
  std::mutex mutex_;
  Slots recent_;
  std::unordered_map<std::string_view, typename Slots::iterator> by_key_;
};

}  // namespace gridjit::runtime
