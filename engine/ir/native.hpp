// A function that the host has written, as a Native node refers to it.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <gridjit/definitions.hpp>

#include "engine/ir/loop.hpp"

namespace gridjit::ir {

/// Of any node but a Repeat. A Native's first is its guard.
inline constexpr std::size_t kMostOperands = NativeFunction::kMostArguments + 1;

struct Native {
  /// Generated code reads this through a symbol, so no address is ever part of it.
  struct Entry {
    double (*callback)(void* data, const double* arguments);
    void* data;
  };

  Entry entry;
  std::string name;
  NativeFunction function;
};

inline const Native& native_of(const Node& call) {
  return *reinterpret_cast<const Native*>(call.payload);
}

/// Those that a graph calls. Generated code knows them by their places in this list.
class Natives {
 public:
  explicit Natives(const Graph& graph) {
    for_each_node(graph, [&](const Node& node) {
      if (node.op == Op::Native && number_of(node) == all_.size()) all_.push_back(&native_of(node));
    });
  }

  [[nodiscard]] const std::vector<const Native*>& all() const { return all_; }
  [[nodiscard]] std::size_t number_of(const Node& call) const {
    return static_cast<std::size_t>(std::ranges::find(all_, &native_of(call)) - all_.begin());
  }

 private:
  std::vector<const Native*> all_;
};

}  // namespace gridjit::ir
