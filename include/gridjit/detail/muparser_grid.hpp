// Evaluates a mu::Parser's formula over a grid. It is part of gridjit/muparser.hpp, and no
// interface of its own.
#pragma once

#include <gridjit/detail/muparser_code.hpp>

namespace gridjit::detail {

class MuGrid {
 public:
  MuGrid(const mu::Parser& parser, MuCode& code, const MuSettings& settings, const Axes& axes)
      : parser_(parser), code_(code), settings_(settings) {
    code.parse();
    for (const auto& [name, axis] : axes) {
      const auto found = parser.GetVar().find(name);
      if (found == parser.GetVar().end())
        throw Error(ErrorKind::Name, "the axis '" + name + "' is no variable of the parser");
      if (std::ranges::count(along_, found->second) > 0)
        throw Error(ErrorKind::Argument,
                    "the variable of the axis '" + name + "' has an axis already");
      along_.push_back(found->second);
      axes_.push_back({"a" + std::to_string(axes_.size()), axis});
    }
  }

  Array evaluate(const Options& options) {
    const MuTranslation own = code_.translate(false);
    const bool is_on_gpu =
        options.device.is_accelerator() || options.stream ||
        (!options.out.empty() && options.out.begin()->view.device().is_accelerator());
    if (!is_on_gpu && (!own.problem.empty() || !own.calls.empty())) return point_by_point(options);
    const Definitions natives = forms_on_gpu(own);
    Inputs scalars;
    std::string text;
    for (std::size_t v = 0; v < own.variables.size(); ++v) {
      const std::string name = "v" + std::to_string(v);
      if (const auto axis = std::ranges::find(along_, own.variables[v]); axis != along_.end()) {
        // The product makes a real of the integers of a range.
        text += name + "=1.0*a" + std::to_string(axis - along_.begin()) + ";";
      } else {
        scalars.emplace_back(name, *own.variables[v]);
      }
    }
    // muparser's comparisons are reals too.
    return settings_.engine(natives).eval(text + own.statements + "1.0*" + own.results.back(),
                                          axes_, scalars, options);
  }

 private:
  [[nodiscard]] Definitions forms_on_gpu(const MuTranslation& own) const {
    if (!own.problem.empty())
      throw Error(ErrorKind::Device, "the formula cannot run on a GPU, since " + own.problem);
    Definitions definitions;
    for (std::size_t n = 0; n < own.calls.size(); ++n) {
      const MuCall& call = own.calls[n];
      const auto source = settings_.cuda_sources.find(call.name);
      if (source == settings_.cuda_sources.end())
        throw Error(ErrorKind::Device, "the function " + call.name +
                                           " has no CUDA source; give it some with DefineCudaFun");
      definitions.add_native("f" + std::to_string(n),
                             {.arity = static_cast<std::size_t>(std::abs(call.count)),
                              .cuda_source = source->second,
                              .cuda_name = call.name});
    }
    return definitions;
  }

  /// On this thread, so a callback sees what it would in the host's own loop.
  Array point_by_point(Options options) {
    for (const auto& [name, variable] : parser_.GetVar()) saved_.emplace_back(variable, *variable);
    const auto at = [](void* data, const double* coordinates) {
      MuGrid& grid = *static_cast<MuGrid*>(data);
      grid.restore();
      for (double* variable : grid.along_) *variable = *coordinates++;
      return grid.code_.evaluate();
    };
    // Its deleter restores the variables, however the call ends. The engine gets a plain pointer.
    const std::unique_ptr<MuGrid, void (*)(MuGrid*)> restorer(
        this, [](MuGrid* grid) { grid->restore(); });
    Definitions definitions;
    definitions.add_native(
        "f", {axes_.size(), at, std::shared_ptr<void>(std::shared_ptr<void>(), this)});
    std::string list;
    for (const NamedAxis& axis : axes_) list += (list.empty() ? "" : ",") + axis.name;
    options.device = Device::cpu();
    options.threads = 1;
    return settings_.engine(definitions).eval("f(" + list + ")", axes_, {}, options);
  }

  void restore() const {
    for (const auto& [variable, value] : saved_) *variable = value;
  }

  const mu::Parser& parser_;
  MuCode& code_;
  const MuSettings& settings_;
  std::vector<double*> along_;  ///< By axis.
  Axes axes_;                   ///< With names that the translation has no use for.
  std::vector<std::pair<double*, double>> saved_;
};

}  // namespace gridjit::detail
