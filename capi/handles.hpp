// What the opaque handles hold.
#pragma once

#include <functional>
#include <map>

#include <gridjit/gridjit.hpp>

#include "capi/boundary.hpp"

struct gridjit_axis {
  static constexpr const char* kRole = "the axis";
  gridjit::Axis axis;
};

struct gridjit_array {
  static constexpr const char* kRole = "the array";
  gridjit::Array array;
  gridjit_view view;
};

struct gridjit_arguments {
  static constexpr const char* kRole = "the object of arguments";
  gridjit::Axes axes{};
  gridjit::Inputs inputs{};
  std::vector<std::string> declared{};
  std::vector<gridjit::Output> outs{};
  std::vector<gridjit::Variable> variables{};
  /// By option. Those that are not set leave a kernel's own as they are.
  std::map<std::string, std::function<void(gridjit::Options&)>> settings{};
  std::vector<gridjit::Table> tables{};

  [[nodiscard]] gridjit::Options options(gridjit::Options base = {}) const;
  [[nodiscard]] gridjit::FunctionOptions function_options() const;
};

struct gridjit_definitions {
  static constexpr const char* kRole = "the object of definitions";
  gridjit::Definitions definitions{};
};

struct gridjit_engine {
  static constexpr const char* kRole = "the engine";
  gridjit::Engine engine;
};

struct gridjit_kernel {
  static constexpr const char* kRole = "the kernel";
  gridjit::Kernel kernel;
  gridjit::Options options;
};

struct gridjit_function {
  static constexpr const char* kRole = "the function";
  gridjit::Function function;
  gridjit_function_code code;
};

struct gridjit_split {
  static constexpr const char* kRole = "the split";
  gridjit::Split split;
};

struct gridjit_event {
  static constexpr const char* kRole = "the event";
  gridjit::Event event;
};

namespace gridjit::capi {

gridjit_dtype c_dtype(DType dtype);
View view_of(const gridjit_view* view);
gridjit_array handle_of(Array array, OwnedBlock& owned);
const gridjit_arguments& arguments_or_none(const gridjit_arguments* arguments);
gridjit_description description_of(const Description& description, OwnedBlock& owned);

/// Calls a method of Engine that takes a formula, axes, inputs and options.
template <auto kMethod>
auto call_engine(const gridjit_engine* engine, const char* formula,
                 const gridjit_arguments* arguments) {
  const gridjit_arguments& with = arguments_or_none(arguments);
  return (opened(engine).engine.*kMethod)(text_of(formula, "the formula"), with.axes, with.inputs,
                                          with.options());
}

}  // namespace gridjit::capi
