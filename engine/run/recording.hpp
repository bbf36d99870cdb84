// What a job asked of its device, kept so that a job of the same geometry need not be planned.
//
// A Recorder stands in for the device's memory while the runner works, and is shown each launch. It
// turns every address into a place: an array of the call or the block of temporaries, and an
// offset. Playing is then relocation, as in a loader. `u - mean(u)` becomes
//
//   launch the sum         loads (u, 0)                       stores (temporaries, 0)
//   launch the difference  loads (u, 0) and (temporaries, 0)  stores (result, 0)
//
// Where the runner read a value back to decide on, as after a check, playing reads it again, and
// gives up if it differs. So a job that has had any effect by then is not recorded.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "engine/run/job.hpp"

namespace gridjit::run {

class Recording {
 public:
  /// What may differ from the job that was recorded.
  struct Arguments {
    /// The lowest byte of each array that the Recorder was given, and then the temporaries.
    std::span<std::byte* const> bases;
    const std::vector<const Input*>& inputs;
    std::uint64_t seed;
    backends::Queue queue;
  };

  [[nodiscard]] std::size_t temporary_bytes() const { return temporary_bytes_; }

  /// False if it gave up, and then it has changed nothing of the caller's. It patches itself, so it
  /// serves one call at a time.
  [[nodiscard]] bool play(const Arguments& arguments, const backends::DeviceMemory& memory);

 private:
  friend class Recorder;

  struct Place {
    std::size_t base;
    std::ptrdiff_t offset;

    [[nodiscard]] std::byte* among(const Arguments& given) const {
      return given.bases[base] + offset;
    }
  };
  struct Launch {
    std::shared_ptr<const step::Executable> executable;
    const ir::Graph* graph;
    step::Work work;
    Place output{};
    std::vector<Place> sinks{};  ///< By offset of the output.
    std::vector<Place> loads{};
    // The uniform nodes that may change.
    std::vector<std::pair<ir::NodeId, Place>> addresses{};
    std::vector<std::pair<ir::NodeId, ir::Parameter>> scalars{};
    std::vector<ir::NodeId> computed{};

    /// False if its sinks are less well aligned to each other than they were.
    [[nodiscard]] bool place_sinks(const Arguments& arguments);
    void run(const Arguments& arguments, const backends::DeviceMemory& memory);
  };
  struct Copy {
    Place to;
    Place from;
    std::size_t bytes;
  };
  struct Probe {
    Place from;
    std::int64_t value;
  };

  std::vector<std::variant<Launch, Copy, Probe>> actions_;
  std::size_t temporary_bytes_ = 0;
};

/// It passes all requests on to the real memory.
class Recorder : public backends::DeviceMemory {
 public:
  /// The first `callers` of `arrays` are the caller's, and the rest are new results. Any that
  /// overlap must lie equally far apart whenever the recording is played.
  Recorder(const backends::DeviceMemory& memory, std::span<const std::span<const std::byte>> arrays,
           std::size_t callers);

  void note_launch(const Job& job, std::size_t task, const step::Work& work,
                   std::shared_ptr<const step::Executable> executable);
  /// None if the job did something that playing cannot, or was too large to gain from it.
  [[nodiscard]] std::optional<Recording> finish();

  [[nodiscard]] Allocation allocate(std::size_t bytes, std::optional<void*> stream) const override;
  [[nodiscard]] std::shared_ptr<void> temporary(std::size_t bytes, void* stream) const override;
  [[nodiscard]] std::shared_ptr<const void> table(
      const std::function<std::string()>& label, std::size_t bytes,
      const std::function<std::shared_ptr<void>()>& contents, void* stream) const override;
  void copy(void* to, std::span<const std::byte> from, Direction direction,
            backends::Queue queue) const override;
  [[nodiscard]] std::int64_t points_worth_launches() const override {
    return memory_.points_worth_launches();
  }
  void synchronize(std::optional<void*> stream) const override;

 private:
  using Place = Recording::Place;
  struct Stretch {
    std::span<const std::byte> bytes;
    Place start;
  };

  [[nodiscard]] Place place_of(const void* address) const;
  [[nodiscard]] Place place_of_output(const void* address) const;
  [[nodiscard]] bool is_recording() const;
  void note_uniforms(const Job& job, Recording::Launch& launch) const;

  const backends::DeviceMemory& memory_;
  std::size_t callers_;
  std::size_t arrays_;
  // The runner holds its memory as const.
  mutable std::vector<Stretch> stretches_;
  mutable Recording recording_;
  mutable bool has_had_effects_ = false;
  mutable bool is_spoilt_ = false;
};

}  // namespace gridjit::run
