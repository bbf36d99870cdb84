// Holds back the work of many independent jobs, and then does it together.
//
// An Agenda stands in for the device's memory while each job is planned or replayed, and keeps its
// launches, its copies and the temporaries that they use. A CPU then deals whole jobs out to its
// threads. A GPU takes the first action of every job, then the second, and so on, and gives each
// kernel all of its boxes at once. `u - mean(u)` on a thousand boxes is thus a round of sums and a
// round of differences.
//
// A job that reads a value back, as after a check, has its actions so far done at once. Those write
// only temporaries, so a refusal of the last job still finds every out untouched. A job that would
// have to write an out early, or hold too much memory, is set aside for its caller to run by
// itself.
#pragma once

#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "engine/backends/backend.hpp"
#include "engine/run/footprint.hpp"

namespace gridjit::run {

class Agenda : public backends::DeviceMemory {
 public:
  Agenda(const backends::DeviceMemory& memory, backends::Queue queue)
      : memory_(memory), queue_(queue) {}

  /// Adds the job that `plan` does on this memory, whose results go to `outs`. False if it is set
  /// aside, and then it has passed all its checks and written no out.
  [[nodiscard]] bool add(const Outputs& outs, const std::function<void()>& plan);
  /// Does or queues all that has been added.
  void run(step::Work::Waits waits);

  [[nodiscard]] Allocation allocate(std::size_t bytes, std::optional<void*> stream) const override {
    return memory_.allocate(bytes, stream);
  }
  [[nodiscard]] std::shared_ptr<void> temporary(std::size_t bytes, void* stream) const override;
  [[nodiscard]] std::shared_ptr<const void> table(
      const std::function<std::string()>& label, std::size_t bytes,
      const std::function<std::shared_ptr<void>()>& contents, void* stream) const override;
  void copy(void* to, std::span<const std::byte> from, Direction direction,
            backends::Queue queue) const override;
  void launch(const std::shared_ptr<const step::Executable>& kernel,
              const step::Work& work) const override;
  [[nodiscard]] bool can_address(std::span<const std::byte> bytes) const override {
    return memory_.can_address(bytes);
  }
  [[nodiscard]] std::int64_t points_worth_launches() const override {
    return memory_.points_worth_launches();
  }
  [[nodiscard]] bool defers() const override { return true; }

 private:
  struct Launch {
    std::shared_ptr<const step::Executable> kernel;
    step::Work work;
  };
  struct Copy {
    void* to;
    std::span<const std::byte> from;
  };
  using Action = std::variant<Launch, Copy>;
  struct Entry {
    std::vector<Action> actions{};
    std::vector<std::shared_ptr<const void>> temporaries{};
    std::size_t bytes = 0;  ///< Of those.
    double cost = 0;        ///< In the units of progress.
  };

  void append(Action action) const;
  /// Does the actions of the job that is being added.
  void catch_up() const;
  [[nodiscard]] bool writes_out(const Action& action) const;
  void perform(Entry& entry, int threads) const;
  void run_on_threads(double cost);
  void run_in_rounds();

  const backends::DeviceMemory& memory_;
  backends::Queue queue_;
  const Outputs* outs_ = nullptr;
  mutable Entry open_;  ///< The runner holds its memory as const.
  std::vector<Entry> entries_;
  std::size_t held_bytes_ = 0;
};

}  // namespace gridjit::run
