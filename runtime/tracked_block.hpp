// The memory of an array on a device whose work is queued, and may outlast the array.
#pragma once

namespace gridjit::runtime {

class TrackedBlock {
 public:
  /// The work that `stream` has been given so far may touch it.
  virtual void note_use(void* stream) noexcept = 0;
  /// Its address has left gridjit, so any work on the device may touch it.
  virtual void lend() noexcept = 0;
  /// Blocks this thread until the work that may touch it is done.
  virtual void wait() const = 0;

 protected:
  ~TrackedBlock() = default;
};

}  // namespace gridjit::runtime
