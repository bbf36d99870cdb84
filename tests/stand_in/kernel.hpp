// Runs a kernel that was built for the host, block by block and thread by thread. Their order is
// fixed, unless $STAND_IN_SEED is a number other than 0: then each launch shuffles its blocks, and
// between any two barriers, its warps and their lanes.
#pragma once

#include <cstddef>

#include "host_build.hpp"

namespace stand_in {

struct Thread;

class Kernel {
 public:
  explicit Kernel(const HostBuild& build);
  ~Kernel();
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;

  [[nodiscard]] std::size_t parameter_bytes() const { return parameter_bytes_; }
  /// One launch at a time, in the whole process.
  void run(unsigned blocks, unsigned threads, std::size_t shared_bytes,
           const void* parameter) const;

 private:
  void* library_;
  bool synchronises_;
  void (*entry_)(const void*) = nullptr;
  Thread** current_ = nullptr;
  std::size_t parameter_bytes_ = 0;
};

}  // namespace stand_in
