// Checks what comes in from C, and turns exceptions into statuses on the way out.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include <gridjit/error.hpp>

#include "capi/owned_block.hpp"

namespace gridjit::capi {

/// Keeps the exception that is being handled as this thread's latest failure.
gridjit_status record_failure() noexcept;

template <class Action>
gridjit_status guarded(const Action& action) noexcept {
  try {
    action();
    return GRIDJIT_OK;
  } catch (...) {
    return record_failure();
  }
}

[[noreturn]] inline void refuse(const std::string& cause) {
  throw Error(ErrorKind::Argument, cause);
}

template <class T>
T& given(T* pointer, std::string_view role) {
  if (pointer == nullptr) refuse(std::string(role) + " is NULL");
  return *pointer;
}

/// A structure that the host has filled. So far each has had one layout.
template <class Struct>
const Struct& filled(const Struct* pointer, std::string_view role) {
  const std::size_t size = given(pointer, role).struct_size;
  if (size == 0 || size == sizeof(Struct)) return *pointer;
  refuse(std::string(role) + " has a struct_size of " + std::to_string(size) +
         ", but in gridjit " GRIDJIT_VERSION " that is " + std::to_string(sizeof(Struct)) +
         "; declare it as this library's gridjit.h does, and zero what you do not set");
}

inline std::string text_of(const char* text, std::string_view role) { return &given(text, role); }
inline std::string text_or_empty(const char* text) { return text == nullptr ? "" : text; }

template <class T, class Count>
std::span<T> span_of(T* first, Count count, std::string_view role) {
  if (std::cmp_less(count, 0)) refuse("the length of " + std::string(role) + " is negative");
  return {count == 0 ? first : &given(first, role), static_cast<std::size_t>(count)};
}

/// To Fortran all handles are alike, so their types are checked.
template <class Handle>
bool is_handle(Handle* handle) {
  return handle != nullptr && OwnedBlock::type_of(handle) == typeid(Handle);
}

template <class Handle>
Handle& opened(Handle* handle) {
  if (!is_handle(&given(handle, Handle::kRole)))
    refuse(std::string(Handle::kRole) + " is some other object");
  return *handle;
}

/// `make` takes an OwnedBlock, and returns the object to hand out in it.
template <class T, class Make>
gridjit_status create(T** made, const Make& make) noexcept {
  return guarded([&] {
    given(made, "the place for the result") = nullptr;
    OwnedBlock owned;
    if constexpr (std::is_same_v<T, char>) {
      *made = owned.hand_out_text(make(owned));
    } else {
      *made = owned.hand_out(T{make(owned)});
    }
  });
}

}  // namespace gridjit::capi
