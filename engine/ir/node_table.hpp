// The hash table behind hash-consing. It holds only the numbers of a graph's nodes, by open
// addressing, since a graph may have millions.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace gridjit::ir {

constexpr std::uint64_t hash_with(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15;
  return hash ^ (hash >> 32U);
}

class NodeTable {
 public:
  /// The node that `is_equal` accepts. Failing that it is a new one, whose number is the next.
  template <class IsEqual>
  std::uint32_t find_or_add(std::uint64_t hash, const IsEqual& is_equal) {
    if (2 * std::size_t{count_} >= slots_.size()) grow();
    const auto key = static_cast<std::uint32_t>(hash);
    Slot& slot = probe(key, [&](Slot other) { return other.key == key && is_equal(other.node); });
    if (slot.node == kVacant) slot = {key, count_++};
    return slot.node;
  }

 private:
  static constexpr std::uint32_t kVacant = ~0U;

  struct Slot {
    std::uint32_t key = 0;
    std::uint32_t node = kVacant;
  };

  template <class Matches>
  Slot& probe(std::uint32_t key, const Matches& matches) {
    for (std::size_t at = key;; ++at) {
      Slot& slot = slots_[at & (slots_.size() - 1)];
      if (slot.node == kVacant || matches(slot)) return slot;
    }
  }

  void grow() {
    const std::size_t size = std::max<std::size_t>(64, 2 * slots_.size());
    for (const Slot slot : std::exchange(slots_, std::vector<Slot>(size))) {
      if (slot.node != kVacant) probe(slot.key, [](Slot) { return false; }) = slot;
    }
  }

  std::vector<Slot> slots_;
  std::uint32_t count_ = 0;
};

}  // namespace gridjit::ir
