#include "engine/api/replay.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include <gridjit/detail/array_access.hpp>

#include "engine/api/device_choice.hpp"
#include "engine/ranges/proof.hpp"
#include "engine/run/recording.hpp"

namespace gridjit::api {
namespace {

bool has_scalars_among_quantities(const ir::Program& program) {
  return std::ranges::any_of(program.quantity_graph.ids(), [&](ir::NodeId id) {
    const ir::Node& node = program.quantity_graph[id];
    return node.op == ir::Op::Native ||
           (node.op == ir::Op::Parameter &&
            program.parameters[node.payload].kind <= ir::Parameter::Kind::ImaginaryPart);
  });
}

}  // namespace

class Replay {
 public:
  /// Runs `call` into `results`. Null if it cannot be replayed.
  static std::shared_ptr<Replay> record(const Call& call, const CallKey& key, const Inputs& inputs,
                                        const Target& target, const backends::Toolchain& toolchain,
                                        std::vector<Result>& results) {
    // Its clocks are worked out from the scalars, and it takes long beside its planning.
    if (!call.program().array_loops.empty()) {
      results = call.run(target, toolchain);
      return nullptr;
    }
    Call::Placed placed = call.place(target, toolchain);
    std::vector<std::span<const std::byte>> arrays;
    for (std::size_t a = 0; a < key.array_count(); ++a) arrays.emplace_back(key.array(a));
    for (std::size_t r = 0; r < placed.results.size(); ++r) {
      const std::optional<Array>& result = placed.results[r];
      if (!result || call.outs_[r] != nullptr) continue;
      const View& view = detail::ArrayAccess::view(*result);
      arrays.emplace_back(static_cast<const std::byte*>(view.data()), bytes_of(view));
    }
    run::Recorder recorder(target.memory, arrays, key.array_count());
    call.perform(target, toolchain, placed.buffers, placed.results, nullptr, &recorder);
    std::shared_ptr<Replay> replay;
    if (std::optional<run::Recording> recording = recorder.finish())
      replay = std::make_shared<Replay>(call, target, inputs, placed, std::move(*recording));
    results = call.named(std::move(placed));
    return replay;
  }

  Replay(const Call& call, const Target& target, const Inputs& inputs, const Call::Placed& placed,
         run::Recording recording)
      : axes_(call.axes_),
        inference_(call.inference_),
        plan_(call.plan_),
        target_(target.device),
        recording_(std::move(recording)),
        inputs_(call.inputs_.size()) {
    for (const Input* input : call.inputs_)
      positions_.push_back(static_cast<std::size_t>(input - inputs.data()));
    if (call.unproved_ && has_scalars_among_quantities(call.unproved_->compiled->program))
      unproved_ = call.unproved_;
    depends_on_scalars_ = has_scalars_among_quantities(call.program());
    chooses_device_ = call.options_.device == Device() &&
                      std::ranges::none_of(call.program().buffers, [&](const ir::Buffer& buffer) {
                        return call.supplied(buffer) != nullptr;
                      });
    for (std::size_t r = 0; r < placed.results.size(); ++r) {
      const std::optional<Array>& result = placed.results[r];
      if (!result) continue;
      const View& view = detail::ArrayAccess::view(*result);
      Delivery& delivery = deliveries_.emplace_back(Delivery{
          call.results_[r], view.dtype(), view.shape(), view.byte_strides(), bytes_of(view)});
      for (auto out = call.options_.out.begin(); out != call.options_.out.end(); ++out) {
        if (&out->view == call.outs_[r]) delivery.out = out - call.options_.out.begin();
      }
    }
  }

  [[nodiscard]] const backends::DeviceMemory& memory() const { return target_.memory; }

  /// The call has the key of the recorded one. None if it must be planned after all. `memory` is
  /// its own, or stands in for that.
  std::optional<std::vector<Result>> run(const Formula& formula, const CallKey& key,
                                         const Inputs& inputs, const Options& options,
                                         const backends::DeviceMemory& memory) {
    for (std::size_t i = 0; i < inputs_.size(); ++i) inputs_[i] = &inputs[positions_[i]];
    if ((unproved_ && !still_holds(*unproved_, false, formula)) ||
        (depends_on_scalars_ && !still_holds(inference_, true, formula)) ||
        (chooses_device_ && choose_device(formula, options) != target_.device))
      return std::nullopt;
    const backends::Queue queue{options.stream.value_or(nullptr), options.threads};
    memory.check_stream(queue.stream);
    bases_.clear();
    for (std::size_t a = 0; a < key.array_count(); ++a) {
      if (!memory.can_address(key.array(a))) return std::nullopt;
      bases_.push_back(key.array(a).data());
    }
    std::vector<Result> results = make_results(options, queue.stream);
    const auto note_uses = [&] {
      if (memory.defers()) return;
      note_input_uses(inputs_, queue.stream);
      for (const Result& result : results) note_use(result.array, queue.stream);
    };
    bool is_done = false;
    try {
      is_done = play(seed_for(inference_.compiled->program, options), queue, memory);
      if (!options.stream) memory.synchronize(nullptr);
    } catch (...) {
      note_uses();
      throw;
    }
    if (options.stream) note_uses();
    if (!is_done) return std::nullopt;
    return results;
  }

 private:
  struct Delivery {
    std::string name;
    DType dtype;
    Shape shape;
    Strides strides;
    std::size_t bytes;
    std::optional<std::ptrdiff_t> out{};  ///< Its place among the options' outs.
  };

  static std::size_t bytes_of(const View& dense) {
    return static_cast<std::size_t>(dense.size()) * dtype_size(dense.dtype());
  }

  /// Whether this call's scalars give the same ranges, and the proof the same outcome.
  bool still_holds(Inference& inference, bool is_proved, const Formula& formula) const {
    const ir::Program& program = inference.compiled->program;
    std::vector<std::int64_t>& known = inference.ranges.quantities;
    const std::vector<std::int64_t> found =
        evaluate_quantities(program, formula.text(), axes_, inputs_, inference.ranges);
    if (found == known) return true;
    for (const auto& [node, quantity] : program.given_nodes) known[quantity] = found[quantity];
    return found == known && ranges::proves_assumptions(program, inference.ranges) == is_proved;
  }

  [[nodiscard]] Device choose_device(const Formula& formula, const Options& options) const {
    if (const Device given = given_device(options.device, {}); given != Device()) return given;
    const std::vector<const View*> outs(deliveries_.size());
    return automatic_device({formula.text(),
                             inference_.compiled->program,
                             *plan_,
                             inference_.ranges,
                             axes_,
                             inputs_,
                             outs,
                             {options.stream.value_or(nullptr), options.threads},
                             options.order,
                             0},
                            options.stream.has_value(), false);
  }

  std::vector<Result> make_results(const Options& options, void* stream) {
    std::vector<Result> results;
    results.reserve(deliveries_.size());
    for (const Delivery& each : deliveries_) {
      if (each.out) {
        results.push_back({each.name, options.out.array_of(options.out.begin()[*each.out].view)});
        continue;
      }
      auto [owner, block] = target_.memory.allocate(each.bytes, stream);
      bases_.push_back(static_cast<std::byte*>(owner.get()));
      View view(owner.get(), each.dtype, each.shape, each.strides, target_.device);
      results.push_back(
          {each.name, detail::ArrayAccess::make(std::move(view), std::move(owner), block)});
    }
    return results;
  }

  bool play(std::uint64_t seed, backends::Queue queue, const backends::DeviceMemory& memory) {
    constexpr std::size_t kMostKeptBytes = 4096;
    const std::size_t bytes = recording_.temporary_bytes();
    std::shared_ptr<void> temporaries = std::move(temporaries_);
    if (temporaries == nullptr && bytes > 0) temporaries = memory.temporary(bytes, queue.stream);
    bases_.push_back(static_cast<std::byte*>(temporaries.get()));
    const bool is_done = recording_.play({bases_, inputs_, seed, queue}, memory);
    // Otherwise they may still be in use when the next call comes.
    if (bytes <= kMostKeptBytes && !target_.backend.has_streams() && !memory.defers())
      temporaries_ = std::move(temporaries);
    return is_done;
  }

  // The recording points into these.
  Axes axes_;
  Inference inference_;
  std::shared_ptr<const run::CompiledPlan> plan_;

  std::optional<Inference> unproved_;  ///< As the call's, if other scalars might prove it.
  bool depends_on_scalars_ = false;
  bool chooses_device_ = false;
  Target target_;
  run::Recording recording_;
  std::vector<std::size_t> positions_;  ///< By input of the formula: where the caller lists it.
  std::vector<Delivery> deliveries_;

  // Of the call that is running. They are here so that it need not allocate them.
  std::vector<const Input*> inputs_;
  std::vector<std::byte*> bases_;
  std::shared_ptr<void> temporaries_;
};

std::vector<Result> run_call(const Formula& formula, const Axes& axes, const Inputs& inputs,
                             const Options& options, const backends::Toolchain& toolchain) {
  const CallKey key(axes, inputs, options);
  const auto plan = [&] { return Call(formula, axes, formula.bind(inputs, false), options); };
  const auto plan_and_run = [&] {
    const Call call = plan();
    return call.run(Target(call.device()), toolchain);
  };
  if (!key.is_usable()) return plan_and_run();
  runtime::LendingCache<Replay>& replays = formula.replays();
  // One that gives up or throws is dropped.
  if (auto loan = replays.borrow(key.bytes()); !loan.empty()) {
    Replay& replay = *loan.front().value;
    if (auto results = replay.run(formula, key, inputs, options, replay.memory())) {
      replays.keep(std::move(loan));
      return std::move(*results);
    }
  }
  if (!replays.has_missed_before(key.bytes())) return plan_and_run();
  const Call call = plan();
  std::vector<Result> results;
  if (auto replay = Replay::record(call, key, inputs, Target(call.device()), toolchain, results))
    replays.keep({{std::string(key.bytes()), std::move(replay)}});
  return results;
}

std::shared_ptr<Replay> run_and_record(const Call& call, const CallKey& key, const Inputs& inputs,
                                       const Target& target, const backends::Toolchain& toolchain) {
  std::vector<Result> outs;
  if (key.is_usable()) return Replay::record(call, key, inputs, target, toolchain, outs);
  outs = call.run(target, toolchain);
  return nullptr;
}

bool run_again(Replay& replay, const Formula& formula, const CallKey& key, const Inputs& inputs,
               const Options& options, const Target& target) {
  return replay.run(formula, key, inputs, options, target.memory).has_value();
}

}  // namespace gridjit::api
