// Liveness analysis for a call's temporaries, and the reuse of their memory.
//
// Loop nests run in a straight line, so an array is live from the nest that first writes it to the
// last that reads it. In `a[i] = f(u[i]); b[i] = a[i+1]; c[i] = b[i+1]; sum(c)`, a is dead once b
// is written, and c takes its memory. A copy that stands in for an overwritten array dies likewise,
// and a reduction's totals die with the last task that loads them.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "engine/backends/backend.hpp"
#include "engine/fuse/plan.hpp"

namespace gridjit::run {

struct Liveness {
  explicit Liveness(const fuse::Plan& plan);

  [[nodiscard]] bool is_read_after(std::size_t buffer, std::size_t nest) const {
    const auto found = last_reads.find(buffer);
    return found != last_reads.end() && found->second > nest;
  }

  /// Those that the nests run, each on its own, with the first assignment of its nest.
  std::map<std::size_t, std::size_t> tasks;
  std::vector<std::vector<ir::Source>> dying;     ///< By nest: what no later nest reads.
  std::map<std::size_t, std::size_t> last_reads;  ///< By buffer: the last nest to read any version.
  std::vector<std::size_t> readers;               ///< By task: how many tasks load its totals.
};

/// A free list for one call. A dead block goes to the next request of about its size, which spares
/// a CPU its page faults and a GPU its driver. If none fits, all are freed first, so a call holds
/// little more than is live.
class Temporaries {
 public:
  struct Block {
    std::shared_ptr<void> memory{};
    std::size_t bytes = 0;

    [[nodiscard]] std::byte* data() const { return static_cast<std::byte*>(memory.get()); }
  };

  Temporaries(const backends::DeviceMemory* memory, void* stream)
      : memory_(memory), stream_(stream) {}

  [[nodiscard]] Block take(std::size_t bytes);
  /// Leaves `block` empty. Work that uses it may still be queued, since all is on one stream.
  void give_back(Block& block);

 private:
  const backends::DeviceMemory* memory_;
  void* stream_;
  std::vector<Block> dead_;
};

}  // namespace gridjit::run
