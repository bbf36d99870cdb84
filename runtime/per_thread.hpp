// Objects of a thread that a host's exit handlers may still use.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <new>

namespace gridjit::runtime {

/// `exit` destroys its thread's objects before it runs any handler. This one is only emptied.
template <class T>
T& of_this_thread() {
  struct Empty {
    void operator()(T* object) const { *object = T(); }
  };
  alignas(T) thread_local std::array<std::byte, sizeof(T)> bytes;
  thread_local T* const object = new (bytes.data()) T();
  thread_local const std::unique_ptr<T, Empty> emptied(object);
  return *object;
}

}  // namespace gridjit::runtime
