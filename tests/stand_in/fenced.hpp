// Memory between guard pages.
#pragma once

#include <cstddef>

namespace stand_in {

/// It ends as close to its upper guard as its alignment allows, and starts out closed.
class Fenced {
 public:
  Fenced(std::size_t bytes, std::size_t alignment);
  ~Fenced();
  Fenced(const Fenced&) = delete;
  Fenced& operator=(const Fenced&) = delete;

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  /// While it is closed, any access faults.
  void open() const;
  /// Ends the process if the bytes between it and its guards were written.
  void close() const;

 private:
  std::byte* pages_ = nullptr;
  std::size_t page_bytes_;
  std::byte* data_ = nullptr;
  std::size_t size_;
};

/// Ends the process, for a mistake that a real GPU might let pass.
[[noreturn]] void condemn(const char* mistake);

}  // namespace stand_in
