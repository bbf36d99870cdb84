// One call of a formula: it checks the arguments against each other, and then does the work.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <gridjit/axis.hpp>
#include <gridjit/engine.hpp>
#include <gridjit/options.hpp>

#include "engine/api/formula.hpp"
#include "engine/run/recording.hpp"
#include "engine/run/runner.hpp"
#include "runtime/float_mode.hpp"

namespace gridjit::api {

/// Each entry of the API that takes options holds one, from before it parses.
struct Entry {
  explicit Entry(const Options& options) : monitor(options.should_stop, options.progress) {}

  runtime::DefaultFloatMode mode;
  runtime::Monitor monitor;
};

/// A device, and what a call has looked up for it.
struct Target {
  explicit Target(Device chosen) : Target(chosen, backends::backend_of(chosen).memory(chosen)) {}
  /// With something that stands in for its memory.
  Target(Device chosen, const backends::DeviceMemory& stand_in)
      : device(chosen), backend(backends::backend_of(chosen)), memory(stand_in) {}

  /// A foreign address would fault in the kernel, and take the whole context with it.
  void require_addressable(const run::Footprint& array,
                           const std::function<std::string()>& role) const;

  Device device;
  const backends::Backend& backend;
  const backends::DeviceMemory& memory;
};

/// A program, and the ranges that it has in one call.
struct Inference {
  std::shared_ptr<const CompiledProgram> compiled;
  ranges::Ranges ranges;
};

/// Given the lengths of the arrays that have one so far. It refuses a scalar that is not whole.
std::vector<std::int64_t> evaluate_quantities(const ir::Program& program,
                                              const frontend::Source& text, const Axes& axes,
                                              const std::vector<const Input*>& inputs,
                                              const ranges::Ranges& so_far);

/// What a message calls an array of the caller's.
std::string role_of(const ir::Buffer& buffer);

std::uint64_t seed_for(const ir::Program& program, const Options& options);

/// So that the memory of an array that is dropped with work still queued is not reused too soon.
void note_use(const Array& array, void* stream);
void note_input_uses(std::span<const Input* const> inputs, void* stream);

class Call {
 public:
  /// The arguments must outlive it. `inputs` come from Formula::bind.
  Call(const Formula& formula, const Axes& axes, std::vector<const Input*> inputs,
       const Options& options);

  [[nodiscard]] const ir::Program& program() const { return inference_.compiled->program; }
  [[nodiscard]] const fuse::Plan& plan() const { return plan_->plan; }
  [[nodiscard]] const ranges::Ranges& ranges() const { return inference_.ranges; }
  [[nodiscard]] const Axes& axes() const { return axes_; }
  [[nodiscard]] std::size_t result_count() const { return results_.size(); }
  /// Null if the caller has not supplied the buffer.
  [[nodiscard]] const View* supplied(const ir::Buffer& buffer) const;
  /// The owners of what its launches refer to, besides the axes and the formula.
  [[nodiscard]] std::array<std::shared_ptr<const void>, 2> code() const {
    return {inference_.compiled, plan_};
  }

  [[nodiscard]] std::string list_ir() const { return formula_.list_ir(signature_); }

  /// Where it would run.
  [[nodiscard]] Device device() const;
  /// The same for arrays on `of_arrays`. Run `in_blocks`, its results need not fit a device at
  /// once.
  [[nodiscard]] Device device_for(std::optional<Device> of_arrays, bool in_blocks = false) const;
  void require_natives_on(const backends::Backend& backend) const;

  /// A job whose arrays have their shapes, but no memory.
  [[nodiscard]] run::Job make_outline() const;
  /// Each task and its first work, without allocating anything.
  void outline(const run::Perform& visit) const;
  /// What only a run would otherwise find, short of reading arrays.
  void check() const;
  void compile(const backends::Toolchain& toolchain) const;
  [[nodiscard]] std::vector<Result> run(const Target& target,
                                        const backends::Toolchain& toolchain) const;
  /// Runs the job, or one `block` of it, and waits for the device unless there is a stream. Buffers
  /// that are not `placed` are temporaries or tables. It moves from `placed`, and notes the use of
  /// the inputs and `results`.
  void perform(const Target& target, const backends::Toolchain& toolchain,
               std::span<std::optional<run::Footprint>> placed,
               std::span<const std::optional<Array>> results, const run::Block* block = nullptr,
               run::Recorder* recorder = nullptr) const {
    perform(make_job(), target, toolchain, placed, results, block, recorder);
  }

  /// A job with this call's arguments, for a variant of its program. No array is in place yet.
  [[nodiscard]] run::Job make_job(const ir::Program& variant, const run::CompiledPlan& compiled,
                                  const ranges::Ranges& its_ranges) const;
  void perform(run::Job job, const Target& target, const backends::Toolchain& toolchain,
               std::span<std::optional<run::Footprint>> placed,
               std::span<const std::optional<Array>> results, const run::Block* block,
               run::Recorder* recorder = nullptr) const;

 private:
  friend class Replay;

  /// The caller's arrays, and new ones for the results that have no out.
  struct Placed {
    std::vector<std::optional<run::Footprint>> buffers;
    std::vector<std::optional<Array>> results;
  };

  [[nodiscard]] Placed place(const Target& target, const backends::Toolchain& toolchain) const;
  [[nodiscard]] std::vector<Result> named(Placed placed) const;
  /// Null unless it is an array.
  [[nodiscard]] const View* input_named(const std::string& name) const;
  [[nodiscard]] bool is_updated_in_place(const ir::Buffer& assigned) const;
  void infer();
  [[nodiscard]] ranges::Ranges find_ranges() const;
  [[nodiscard]] bool may_overwrite_inputs(std::span<const run::Footprint> arrays) const;
  [[nodiscard]] run::Job make_job() const { return make_job(program(), *plan_, ranges()); }
  /// Returns the owners of the tables that it has made.
  [[nodiscard]] std::vector<std::shared_ptr<const void>> place_buffers(
      run::Job& job, std::span<std::optional<run::Footprint>> placed) const;

  const Formula& formula_;
  const Axes& axes_;
  std::vector<const Input*> inputs_;
  const Options& options_;
  const std::vector<std::string>& results_;
  std::vector<const View*> outs_;
  hir::Signature signature_;
  Inference inference_;
  std::optional<Inference> unproved_;  ///< The first, if its assumptions could not be proved.
  std::shared_ptr<const run::CompiledPlan> plan_;
  std::uint64_t seed_;  ///< Drawn once, so that the blocks of a Split share it.
};

/// Shows what the compiler makes of a call.
std::string make_listing(Listing listing, const Call& call, const backends::Toolchain& toolchain,
                         std::string_view arch);

}  // namespace gridjit::api
