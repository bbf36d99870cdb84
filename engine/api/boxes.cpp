#include "engine/api/boxes.hpp"

#include <algorithm>
#include <unordered_map>

#include <gridjit/detail/array_access.hpp>

#include "engine/api/device_choice.hpp"
#include "engine/api/kernel.hpp"
#include "engine/api/refuse.hpp"
#include "engine/api/replay.hpp"
#include "engine/run/agenda.hpp"
#include "engine/run/reach.hpp"

namespace gridjit::api {

/// What serves every box that has one CallKey.
struct BoxPlan {
  struct Part : run::Reach {
    std::size_t operand;  ///< Among the inputs, and then the outs.
    std::ptrdiff_t offset;
    std::string role;
  };

  std::shared_ptr<const Formula> widened;  ///< Null if the kernel's own formula serves.
  std::array<std::shared_ptr<const void>, 2> code;
  std::vector<Part> parts{};
  std::shared_ptr<Replay> replay{};
  std::uint64_t last_list = 0;
};

class BoxPlans {
 public:
  /// Null if there is none.
  std::shared_ptr<BoxPlan> find(const CallKey& key) {
    const auto found = key.is_usable() ? plans_.find(key.bytes()) : plans_.end();
    if (found == plans_.end()) return nullptr;
    found->second->last_list = lists_;
    return found->second;
  }

  void keep(const CallKey& key, std::shared_ptr<BoxPlan> plan) {
    plan->last_list = lists_;
    plans_.insert_or_assign(std::string(key.bytes()), std::move(plan));
  }

  /// The levels of a mesh take turns, so there is room for several of the longest list.
  void end_list(std::size_t boxes) {
    room_ = std::max(room_, 4 * boxes);
    if (plans_.size() > room_)
      std::erase_if(plans_, [&](const auto& entry) { return entry.second->last_list != lists_; });
    ++lists_;
  }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard's.
  };

  std::unordered_map<std::string, std::shared_ptr<BoxPlan>, Hash, std::equal_to<>> plans_;
  std::size_t room_ = 1024;
  std::uint64_t lists_ = 0;
};

namespace {

Error in_box(std::size_t number, const Error& error) {
  const std::string place = fmt::format("boxes[{}]: ", number);
  const std::string cause = place + std::string(error.cause());
  const std::optional<SourceSpan>& span = error.span();
  if (!span) return {error.kind(), cause, error.code(), error.subject()};
  return {error.kind(), cause, *span, place + error.what(), error.code(), error.subject()};
}

class BoxRunner {
 public:
  using Box = Kernel::Box;

  BoxRunner(const Formula& formula, const Axes& axes, const Inputs& shared, const Options& options,
            const backends::Toolchain& toolchain, BoxPlans& plans)
      : formula_(formula),
        common_axes_(axes),
        shared_(shared),
        common_(options),
        toolchain_(toolchain),
        plans_(plans),
        inputs_(shared),
        options_(options) {
    options_.progress = nullptr;
  }

  void run(std::span<const Box> boxes) {
    using Waits = step::Work::Waits;
    const Target target(device_of(boxes));
    void* const stream = common_.stream.value_or(nullptr);
    target.memory.check_stream(stream);
    run::Agenda agenda(target.memory, {stream, common_.threads});
    try {
      plan_all(boxes, agenda, Target(target.device, agenda));
      const Waits waits = common_.progress ? Waits::AfterEach : Waits::AfterLong;
      const bool is_watched = !common_.stream && (common_.progress || common_.should_stop);
      agenda.run(is_watched ? waits : Waits::Never);
      if (!common_.stream) target.memory.synchronize(nullptr);
    } catch (...) {
      note_uses(boxes, stream);
      throw;
    }
    if (common_.stream) note_uses(boxes, stream);
  }

 private:
  [[nodiscard]] const Outputs& out_of(const Box& box) const {
    return box.out.empty() ? common_.out : box.out;
  }

  [[nodiscard]] Device device_of(std::span<const Box> boxes) const {
    std::optional<Device> first;
    for_each(boxes, [&](std::size_t, const Box& box) {
      require_all_outs(out_of(box), formula_.results(common_.results));
      const Device own = given_device(common_.device, out_of(box).begin()->view.device());
      if (own != first.value_or(own))
        refuse("it is on {}, but boxes[0] is on {}", own.name(), first->name());
      first = own;
    });
    return first.value_or(Device::cpu());
  }

  static void for_each(std::span<const Box> boxes,
                       const std::function<void(std::size_t, const Box&)>& visit) {
    for (std::size_t number = 0; number < boxes.size(); ++number) {
      try {
        visit(number, boxes[number]);
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::Cancelled) throw;
        throw in_box(number, error);
      }
    }
  }

  /// It also runs the boxes that the agenda has set aside.
  void plan_all(std::span<const Box> boxes, run::Agenda& agenda, const Target& deferred) {
    // A box's own runner would take its work for all there is.
    const runtime::Monitor without_progress(options_.should_stop, options_.progress);
    std::vector<const Box*> aside;
    used_.reserve(boxes.size());
    for_each(boxes, [&](std::size_t number, const Box& box) {
      runtime::checkpoint();
      enter(box);
      if (!agenda.add(options_.out, [&] { plan(deferred); })) aside.push_back(&box);
      for (const BoxPlan::Part& part : used_.back()->parts) {
        const auto* array = static_cast<const std::byte*>(operand(part.operand)->data());
        claims_.push_back({number, &part, step::moved(array, 1, part.offset)});
      }
    });
    require_independent();
    for (const Box* box : aside) {
      enter(*box);
      const std::shared_ptr<const Formula> widened = formula_.with_optional_inputs(inputs_);
      run_call(widened ? *widened : formula_, axes_, inputs_, options_, toolchain_);
    }
  }

  /// Makes the arguments those of `box`, in memory that the box before it has left.
  void enter(const Box& box) {
    inputs_.erase(inputs_.begin() + std::ssize(shared_), inputs_.end());
    inputs_.insert(inputs_.end(), box.inputs.begin(), box.inputs.end());
    axes_ = common_axes_;
    replace_axes(axes_, box.axes);
    options_.out = out_of(box);
    options_.region = box.region.empty() ? common_.region : box.region;
  }

  /// Null for a scalar.
  [[nodiscard]] const View* operand(std::size_t number) const {
    if (number >= inputs_.size())
      return &options_.out.begin()[static_cast<std::ptrdiff_t>(number - inputs_.size())].view;
    const Array* array = inputs_[number].array();
    return array != nullptr ? &detail::ArrayAccess::view(*array) : nullptr;
  }

  /// Adds the box's plan to `used_`, and gives its work to `target`.
  void plan(const Target& target) {
    const CallKey key(axes_, inputs_, options_);
    if (const std::shared_ptr<BoxPlan>& known = used_.emplace_back(plans_.find(key))) {
      const Formula& formula = known->widened ? *known->widened : formula_;
      if (run_again(*known->replay, formula, key, inputs_, options_, target)) return;
    }
    std::shared_ptr<const Formula> widened = formula_.with_optional_inputs(inputs_);
    const Formula& formula = widened ? *widened : formula_;
    const Call call(formula, axes_, formula.bind(inputs_, false), options_);
    static_cast<void>(call.device());
    refuse_loops(call.program(), formula.text());
    const auto made = std::make_shared<BoxPlan>(BoxPlan{std::move(widened), call.code()});
    used_.back() = made;
    for (run::Reach& reach : run::reach_of(call.make_outline())) {
      const ir::Buffer& buffer = call.program().buffers[reach.buffer];
      const View* view = call.supplied(buffer);
      std::size_t number = 0;
      while (operand(number) != view) ++number;
      const std::ptrdiff_t offset = reinterpret_cast<std::intptr_t>(reach.part.first) -
                                    reinterpret_cast<std::intptr_t>(view->data());
      made->parts.push_back({std::move(reach), number, offset, role_of(buffer)});
    }
    made->replay = run_and_record(call, key, inputs_, target, toolchain_);
    if (made->replay != nullptr) plans_.keep(key, made);
  }

  static void refuse_loops(const ir::Program& program, const frontend::Source& text) {
    if (program.array_loops.empty()) return;
    text.fail(
        ErrorKind::Unsupported, program.array_loops.front().span,
        "a list of boxes takes no loop over arrays, since they could not exchange their "
        "edges between its iterations; call it once for each step, or run each box by itself");
  }

  void require_independent() const {
    const auto conflict = run::find_conflict(claims_);
    if (!conflict) return;
    const auto role = [](const run::Claim& claim) {
      return static_cast<const BoxPlan::Part*>(claim.reach)->role;
    };
    const auto& [writer, other] = *conflict;
    refuse(
        "boxes[{}] writes {} where boxes[{}] {} {}; boxes run at once, so give each its own "
        "elements to write, in arrays that no other box reads",
        writer.job, role(writer), other.job, other.reach->writes ? "writes" : "reads", role(other));
  }

  void note_uses(std::span<const Box> boxes, void* stream) const {
    const auto note = [&](const Inputs& inputs) {
      for (const Input& input : inputs) {
        if (input.array() != nullptr) note_use(*input.array(), stream);
      }
    };
    note(shared_);
    for (const Box& box : boxes) {
      note(box.inputs);
      for (const Output& out : out_of(box)) note_use(out_of(box).array_of(out.view), stream);
    }
  }

  const Formula& formula_;
  const Axes& common_axes_;
  const Inputs& shared_;
  const Options& common_;
  const backends::Toolchain& toolchain_;
  BoxPlans& plans_;
  std::vector<std::shared_ptr<BoxPlan>>
      used_;  ///< By box. The agenda and the claims refer to them.
  std::vector<run::Claim> claims_;

  // Of the box at hand.
  Axes axes_;
  Inputs inputs_;
  Options options_;
};

}  // namespace

void run_boxes(const Formula& formula, const Axes& axes, const Inputs& shared,
               const Options& options, std::span<const Kernel::Box> boxes,
               const backends::Toolchain& toolchain) {
  const Entry entry(options);
  if (!boxes.empty()) {
    auto loan = formula.box_plans().borrow({});
    if (loan.empty()) loan.push_back({{}, std::make_shared<BoxPlans>()});
    BoxPlans& plans = *loan.front().value;
    BoxRunner(formula, axes, shared, options, toolchain, plans).run(boxes);
    plans.end_list(boxes.size());
    formula.box_plans().keep(std::move(loan));
  }
  if (options.progress) options.progress(1);
}

}  // namespace gridjit::api
