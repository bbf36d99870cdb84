// A small cache of values that serve one borrower at a time, least recently used out first.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

namespace gridjit::runtime {

/// A value that is on loan is not in it. So a second thread finds none and makes its own, and the
/// cache comes to hold as many for a key as are wanted at once.
template <class Value>
class LendingCache {
 public:
  struct Entry {
    std::string key;
    std::shared_ptr<Value> value;
  };
  /// One entry or none. It is a list so that it changes hands without allocating.
  using Loan = std::list<Entry>;

  [[nodiscard]] Loan borrow(std::string_view key) {
    Loan loan;
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(recent_, key, &Entry::key);
    if (found != recent_.end()) loan.splice(loan.begin(), recent_, found);
    return loan;
  }

  /// Takes a loan back, or a new entry.
  void keep(Loan loan) {
    const std::lock_guard lock(mutex_);
    recent_.splice(recent_.begin(), loan);
    // The caller frees it, once the lock is released.
    if (recent_.size() > kCapacity) loan.splice(loan.begin(), recent_, std::prev(recent_.end()));
  }

  /// Notes a miss, and tells whether it is the second of `key` lately. Making a value only then
  /// spares the keys that never come again.
  [[nodiscard]] bool has_missed_before(std::string_view key) {
    const std::size_t hash = std::hash<std::string_view>{}(key);
    const std::lock_guard lock(mutex_);
    if (const auto found = std::ranges::find(missed_, hash); found != missed_.end()) {
      *found = 0;
      return true;
    }
    missed_[misses_++ % kCapacity] = hash;
    return false;
  }

 private:
  /// A grid in chunks has a shape for each of its corners, and each thread wants its own.
  static constexpr std::size_t kCapacity = 32;

  std::mutex mutex_;
  Loan recent_;
  std::array<std::size_t, kCapacity> missed_{};
  std::size_t misses_ = 0;
};

}  // namespace gridjit::runtime
