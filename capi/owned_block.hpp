// What the C interface hands out: an object behind a hidden header, as malloc's blocks are. The
// header has its type, its destructor and all that it points to. So one gridjit_free releases a
// gridjit_names together with its array of pointers and their strings, and any other type too.
#pragma once

#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include <gridjit/gridjit.h>

namespace gridjit::capi {

/// Gathers what a structure points to, and then hands the structure out as their owner.
class OwnedBlock {
 public:
  template <class T>
  T& keep(T value) {
    auto held = std::make_shared<T>(std::move(value));
    kept_.push_back(held);
    return *held;
  }

  const char* text(std::string value) { return keep(std::move(value)).c_str(); }

  /// An array of what `convert` makes of each.
  template <class Items, class Convert>
  const auto* list(const Items& items, const Convert& convert) {
    std::vector<std::decay_t<decltype(convert(*items.begin()))>> converted;
    for (const auto& item : items) converted.push_back(convert(item));
    return keep(std::move(converted)).data();
  }

  gridjit_names names(const std::vector<std::string>& all) {
    return {all.size(), list(all, [&](const std::string& name) { return text(name); })};
  }

  template <class T>
  T* hand_out(T value) {
    static_assert(std::is_nothrow_move_constructible_v<T>);
    return new (allocate(sizeof(T), typeid(T), [](void* object) { static_cast<T*>(object)->~T(); }))
        T(std::move(value));
  }
  char* hand_out_text(std::string_view value);

  /// `object` is not null, and has been handed out.
  static const std::type_info& type_of(const void* object);
  static void release(const void* object);

 private:
  struct Header;

  void* allocate(std::size_t bytes, const std::type_info& type, void (*destroy)(void*));

  std::vector<std::shared_ptr<void>> kept_;
};

}  // namespace gridjit::capi
