// Orders the work of CUDA streams, for hosts that have no CUDA headers at hand.
#pragma once

#include <memory>

#include <gridjit/device.hpp>
#include <gridjit/export.hpp>

namespace gridjit {

/// The end of the work that a stream has been given so far. Copies share it.
class GRIDJIT_API Event {
 public:
  /// `stream` is a CUstream or cudaStream_t of `device`; null is the default stream.
  Event(Device device, void* stream);

  [[nodiscard]] bool is_done() const;
  /// Blocks this thread until it is done.
  void wait() const;
  /// Makes what `stream` is given from now on wait for it. This thread goes on.
  void precede(void* stream) const;

 private:
  std::shared_ptr<const void> marker_;
};

}  // namespace gridjit
