// The definitions that stand at present, which form a directed acyclic graph.
//
// What is worked out about a definition, such as its axes and its type, is memoised in it. Those
// facts stay true while new names are added, and all lapse at once when an *epoch* ends: as an axis
// changes, or a name that some definition uses. So after `f = k*x`, the line `g = 2*f` builds on
// what is known of `f`, whereas `k = 1i` has it found again when it is next needed.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <ranges>
#include <set>
#include <string>
#include <vector>

#include "interactive/definition.hpp"

namespace gridjit::console {

/// Depth-first search on a stack of its own, since a chain of definitions may be very long. `enter`
/// gives the successors of a node, or nothing to pass over it. `leave` gets it in post-order.
template <class Node, class Enter, class Leave>
void search_depth_first(Node root, const Enter& enter, const Leave& leave) {
  std::vector<std::pair<Node, bool>> stack{{std::move(root), false}};
  while (!stack.empty()) {
    const auto [node, is_entered] = stack.back();
    stack.pop_back();
    if (is_entered) {
      leave(node);
    } else if (const std::optional<std::vector<Node>> successors = enter(node)) {
      stack.emplace_back(node, true);
      for (const Node& next : *successors | std::views::reverse) stack.emplace_back(next, false);
    }
  }
}

class Workspace {
 public:
  Workspace() { end_epoch(); }

  /// In the order of their first definitions, which is also that of the axes.
  [[nodiscard]] std::vector<std::string> keys() const;
  /// Its place in that order.
  [[nodiscard]] std::size_t rank_of(const std::string& key) const;
  [[nodiscard]] Grid axes() const;
  /// Null if there is none.
  [[nodiscard]] SharedDefinition find(const std::string& key) const;
  /// What a name in `user` stands for. Null for an index or a built-in.
  [[nodiscard]] SharedDefinition meaning(const Definition& user, const Use& use) const;
  /// Whether `user` is `used`, or needs it by way of any others.
  [[nodiscard]] bool depends(const Definition& user, const Definition& used) const;
  /// How many calls of `rand` and `randn` have been defined.
  [[nodiscard]] std::size_t draws() const { return draws_; }

  [[nodiscard]] Facts& facts(const Definition& definition) const;
  /// How many definitions have been added in this epoch.
  [[nodiscard]] std::size_t age() const { return age_; }
  /// The first name that was offered under `label` in this epoch.
  [[nodiscard]] Symbol intern(const std::string& label, const SharedDefinition& definition,
                              const std::string& key) const;

  /// Calls `visit` on `root` and the definitions with trees under it, each after those that it
  /// uses. It leaves out any that `is_done`, with all under it; `visit` must make that true.
  void visit_upwards(const SharedDefinition& root,
                     const std::function<bool(const Definition&)>& is_done,
                     const std::function<void(const SharedDefinition&)>& visit) const;

  /// If `change` throws, its calls of `add` and `remove` are undone.
  void transact(const std::function<void()>& change);
  /// Throws if that makes a cycle.
  void add(const SharedDefinition& definition);
  /// It returns whether there was such a key.
  bool remove(const std::string& key);

 private:
  struct Slot {
    SharedDefinition definition{};  ///< Null for none.
    std::size_t rank = 0;
  };

  /// The names along a way of one step or more, with null for a step to an `earlier` definition.
  [[nodiscard]] std::vector<const Use*> find_way(const Definition& from,
                                                 const Definition& goal) const;
  void put(const std::string& key, Slot slot);
  void end_epoch();

  std::map<std::string, Slot> slots_;
  std::set<std::string> used_;  ///< The keys that any definition has followed, rather than kept.
  std::size_t ranks_ = 0;
  std::size_t draws_ = 0;
  std::uint64_t epoch_ = 0;
  std::size_t age_ = 0;
  mutable std::map<std::string, std::pair<SharedDefinition, std::string>> interned_;
  std::vector<std::pair<std::string, Slot>> undo_log_;
  bool is_in_transaction_ = false;
};

}  // namespace gridjit::console
