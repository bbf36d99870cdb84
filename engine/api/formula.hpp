// A parsed text with its names resolved, and the programs that it has been lowered to so far.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include <gridjit/options.hpp>

#include "engine/api/compiled_step.hpp"
#include "engine/lower/lower.hpp"

namespace gridjit::api {

struct CompiledProgram {
  explicit CompiledProgram(ir::Program lowered) : program(std::move(lowered)), step(program.step) {}

  ir::Program program;
  CompiledStep step;
};

class Formula {
 public:
  Formula(std::string_view text, std::vector<std::string> axes,
          std::vector<std::string> declared_inputs);

  [[nodiscard]] const std::vector<std::string>& inputs() const { return names_.inputs; }
  [[nodiscard]] const CompiledProgram& program(const lower::Signature& signature) const;

  /// A value for each of `inputs()`.
  [[nodiscard]] std::vector<double> bind(const Inputs& given) const;

 private:
  void check_input_name(const std::string& name) const;

  frontend::Syntax syntax_;
  std::vector<std::string> axes_;
  std::vector<std::string> declared_;  ///< Sorted.
  lower::Names names_;
  std::map<std::string_view, std::size_t> input_numbers_;
  mutable std::mutex mutex_;
  mutable std::map<lower::Signature, CompiledProgram> programs_;
};

}  // namespace gridjit::api
