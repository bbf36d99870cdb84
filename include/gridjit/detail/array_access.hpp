// What gridjit's own layers may do with an Array. It is no interface for hosts.
#pragma once

#include <gridjit/array.hpp>

namespace gridjit::detail {

struct ArrayAccess {
  /// Unlike `Array::view`, it does not count as handing the address out.
  static const View& view(const Array& array) { return array.view_; }
  static const std::shared_ptr<void>& owner(const Array& array) { return array.owner_; }
  /// Null unless gridjit allocated the array on a GPU.
  static runtime::TrackedBlock* block(const Array& array) { return array.block_; }
  /// `owner` must keep `block` alive.
  static Array make(View view, std::shared_ptr<void> owner, runtime::TrackedBlock* block) {
    Array array(std::move(view), std::move(owner));
    array.block_ = block;
    return array;
  }
};

}  // namespace gridjit::detail
