// The engine's entry for the gridjit program, which links formulas together as syntax trees.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <gridjit/engine.hpp>

#include "frontend/syntax.hpp"

namespace gridjit::api {

/// The arguments of a call, with a tree in place of the text. Each method does what the engine's
/// method of that name does, and shares its caches.
struct GRIDJIT_API ParsedCall {
  std::shared_ptr<const frontend::Syntax> syntax{};
  Axes axes{};
  Inputs inputs{};
  Options options{};

  [[nodiscard]] Results eval_all(const Engine& engine) const;
  [[nodiscard]] Description describe(const Engine& engine) const;
  [[nodiscard]] Split split(const Engine& engine) const;
  [[nodiscard]] std::string show(const Engine& engine, Listing listing,
                                 std::string_view arch) const;

 private:
  [[nodiscard]] auto formula(const Engine& engine) const;
};

}  // namespace gridjit::api
