// The arrays that a text assigns to, while `build` reads it: the latest version of each, and the
// copies into and out of the loops over them. See ir::ArrayLoop.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/hir/builder.hpp"

namespace gridjit::passes {

class ArrayTable {
 public:
  using Id = hir::Id;

  explicit ArrayTable(hir::Builder& builder) : b_(builder), module_(builder.module) {}

  [[nodiscard]] bool has(const std::string& name) const { return scopes_[0].contains(name); }
  /// It is made at its first mention.
  Id& latest_version(const std::string& name, std::size_t rank);
  /// It has the dtype that the caller has chosen for `result`, if any.
  Id add(hir::Buffer buffer, std::optional<std::size_t> result);

  /// Outermost first.
  [[nodiscard]] const std::vector<std::size_t>& open_loops() const { return open_; }
  void open_loop(Id count);
  /// Starts an array or a local of the loop from its `first` value, and returns what its name then
  /// means.
  std::optional<Id> enter(const frontend::Statement& carried, std::optional<Id> first);
  void add_test(Id condition);
  /// If the innermost loop carries the local, it stores `value`, and returns a read of that.
  Id keep(frontend::Span local, Id value);
  void close_loop();
  /// What a name of the loop just closed means after it. A local that was not carried has no value.
  std::optional<Id> leave(const frontend::Statement& final);

 private:
  using Scope = std::map<std::string, Id>;

  [[nodiscard]] std::string text(frontend::Span name) const {
    return std::string(module_.source.text(name));
  }
  /// Of rank 0, for the innermost loop.
  Id add_local(const std::string& name);
  /// A Read or a Store of every element.
  Id at_each_element(hir::Op op, std::vector<Id> operands);
  void store(Id& array, Id value);
  /// Returns the whole of `to` afterwards.
  Id copy(Id from, Id& to);

  hir::Builder& b_;
  hir::Module& module_;
  std::vector<Scope> scopes_{1};  ///< The program's, and then that of each open loop.
  std::vector<std::size_t> open_;
  Scope closed_;
};

}  // namespace gridjit::passes
