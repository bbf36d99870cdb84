#include "engine/passes/compile.hpp"

#include <fmt/format.h>

#include "engine/hir/print.hpp"
#include "engine/hir/verify.hpp"
#include "engine/ir/print.hpp"
#include "engine/ir/verify.hpp"
#include "engine/passes/passes.hpp"
#include "runtime/environment.hpp"

namespace gridjit::passes {

ir::Program compile(const frontend::Syntax& syntax, const names::Names& names,
                    const hir::Signature& signature, std::string* listing) {
  const bool verifies = listing != nullptr || !runtime::environment("GRIDJIT_VERIFY").empty();
  std::string before;
  const auto after = [&](std::string_view pass, const auto& ir, auto... level) {
    if (verifies) verify(ir, level...);
    if (listing == nullptr) return;
    std::string text = print(ir);
    *listing += fmt::format("# after {}{}\n", pass, text == before ? ": no change\n" : "\n" + text);
    before = std::move(text);
  };

  hir::Module module(syntax.source, names, signature);
  build(module, syntax);
  after("build", module, hir::Level::Built);
  infer_types(module);  // The widths of vectors are needed next.
  after("infer_types", module, hir::Level::Typed);
  expand_vectors(module);
  infer_types(module);  // Each component now has a type of its own.
  after("expand_vectors", module, hir::Level::Scalar);
  lower_scatters(module);  // It needs the exact indices of each part, and draws vary along them.
  bind_draws(module);      // On scalars, so that a component which is dropped has no say.
  after("bind_draws", module, hir::Level::Scalar);
  analyse_array_loops(module);  // A derivative must not lose its way back round a loop.
  differentiate(module);  // The rules need whole complex calls, and locals that are not merged.
  after("differentiate", module, hir::Level::Differentiated);

  Expansion expansion = expand_numbers(module, choose_formats(module));
  after("expand_numbers", expansion.program);
  ir::Program program = bind_indices(module, std::move(expansion));
  after("bind_indices", program);
  insert_checks(program);  // Only now is it known which subscripts a call can check beforehand.
  after("insert_checks", program);
  extract_quantities(program);  // It leaves the graph as it is.
  return program;
}

}  // namespace gridjit::passes
