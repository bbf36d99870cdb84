// Runs blocks whose operands hold windows of arrays that they gather from, or aliases.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "engine/api/call.hpp"
#include "engine/fuse/aliases.hpp"
#include "engine/fuse/halos.hpp"

namespace gridjit::api {

class ConfinedCall {
 public:
  using Windows = std::map<fuse::ArrayDimension, ranges::Window>;

  /// `call` must outlive it.
  explicit ConfinedCall(const Call& call);

  /// Before it runs a block.
  void add_aliases(const std::set<std::size_t>& inputs);
  [[nodiscard]] bool has_aliases() const { return aliased_.has_value(); }

  /// The call's, with the aliases.
  [[nodiscard]] const ir::Program& program() const {
    return aliased_ ? aliased_->program : call_.program();
  }
  [[nodiscard]] const fuse::Plan& plan() const { return aliased_ ? aliased_->plan : call_.plan(); }
  [[nodiscard]] const ranges::Ranges& ranges() const {
    return aliased_ ? aliased_->ranges : call_.ranges();
  }

  /// The values of the parameters of the call's own plan, addresses aside.
  [[nodiscard]] std::vector<ir::Bits> parameters() const;

  /// As Call::perform, but no gather leaves `windows`. Other dimensions are whole.
  void perform(const Target& target, const backends::Toolchain& toolchain,
               std::span<std::optional<run::Footprint>> placed,
               std::span<const std::optional<Array>> results, const Windows& windows,
               const run::Block& block) const;

 private:
  [[nodiscard]] const run::CompiledPlan& confined_plan() const;

  const Call& call_;
  std::optional<fuse::Aliased> aliased_;
  /// For each dimension of an input that is gathered from: a variable past the program's own.
  std::map<fuse::ArrayDimension, std::size_t> variables_;
  mutable std::once_flag planned_;
  mutable std::unique_ptr<const run::CompiledPlan> plan_;
};

}  // namespace gridjit::api
