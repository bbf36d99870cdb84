// Compiles formulas and runs them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <gridjit/array.hpp>
#include <gridjit/axis.hpp>
#include <gridjit/definitions.hpp>
#include <gridjit/description.hpp>
#include <gridjit/error.hpp>
#include <gridjit/export.hpp>
#include <gridjit/function.hpp>
#include <gridjit/options.hpp>
#include <gridjit/split.hpp>
#include <gridjit/view.hpp>

namespace gridjit {

/// What one run of a kernel changes from the call that compiled it.
struct RunOptions {
  /// Each replaces the axis of its name.
  Axes axes{};
  /// Unless empty, it replaces the kernel's.
  Region region{};
  std::optional<void*> stream{};
  std::optional<std::uint64_t> seed{};
};

/// A compiled formula. It is cheap to copy, safe to use from many threads and outlives its engine.
class GRIDJIT_API Kernel {
 public:
  /// One of the calls that `run_boxes` makes at once, such as a patch of a refined mesh.
  struct Box {
    /// Unless empty, it replaces the kernel's.
    Outputs out{};
    /// Besides those that all boxes share.
    Inputs inputs{};
    /// Each replaces the axis of its name.
    Axes axes{};
    /// Unless empty, it replaces the run's.
    Region region{};
  };

  /// The names that each run must supply, in order of first use.
  [[nodiscard]] const std::vector<std::string>& inputs() const;

  /// The names of its results, of which a bare expression's is empty.
  [[nodiscard]] const std::vector<std::string>& results() const;

  /// The same formula, axes and inputs with other options. It shares this kernel's code.
  [[nodiscard]] Kernel with_options(Options options) const;

  /// Writes the results into `out`, which has a view for each.
  void run(const Outputs& out, const Inputs& inputs = {}, const RunOptions& options = {}) const;
  /// Gives what a `run` of each box would, with whole boxes dealt out to a CPU's threads, and one
  /// launch for them all on a GPU. It refuses a box that writes what another reads or writes.
  void run_boxes(std::span<const Box> boxes, const Inputs& shared = {},
                 const RunOptions& options = {}) const;
  /// Returns the one result in a new array, or in the `out` that `compile` was given.
  [[nodiscard]] Array eval(const Inputs& inputs = {}, const RunOptions& options = {}) const;
  /// The same for any number of results.
  [[nodiscard]] Results eval_all(const Inputs& inputs = {}, const RunOptions& options = {}) const;

 private:
  friend class Engine;
  struct State;
  explicit Kernel(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

struct EngineOptions {
  /// By default $GRIDJIT_CACHE_DIR, else $XDG_CACHE_HOME/gridjit, else ~/.cache/gridjit.
  std::string cache_dir{};
  /// The cap of the disk cache; 0 turns it off.
  std::uint64_t disk_cache_bytes = std::uint64_t{256} << 20U;
  /// How many formulas, and how many modules, the engine keeps in memory.
  std::size_t memory_cache_entries = 256;
  /// One of `cpu_targets()`. By default $GRIDJIT_CPU_TARGET, else the best that this CPU has.
  std::string cpu_target{};
};

struct Statistics {
  std::uint64_t compiled = 0;   ///< Modules that LLVM or NVRTC compiled.
  std::uint64_t from_disk = 0;  ///< Modules that came from the disk cache.
  std::uint64_t resident = 0;   ///< Modules whose code is in memory now.
  double compile_seconds = 0;   ///< Spent on compiling modules and on loading them.
};

struct CacheUsage {
  std::string directory;  ///< Empty if the disk cache is off.
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  std::uint64_t capacity = 0;
  std::string problem{};  ///< Why the folder is not used; empty if it is.
};

/// What `Engine::show` can list. None needs a GPU; Ptx and Resources need NVRTC.
enum class Listing : std::uint8_t {
  Plan,       ///< Stages, loop order, tiles and launches.
  Cuda,       ///< The generated CUDA source.
  Ptx,        ///< What NVRTC makes of it.
  Resources,  ///< The GPU assembler's report of registers, spills and stack.
  Llvm,       ///< The generated LLVM IR.
  Assembly,   ///< What LLVM makes of it.
  Ir,         ///< The compiler's own IR, after each pass.
};

/// "plan", "cuda", "ptx", "resources", "llvm", "asm" and "ir".
GRIDJIT_API std::span<const std::string_view> listing_names();
GRIDJIT_API Listing parse_listing(std::string_view name);

/// The results that a call would have, in order. A bare expression's name is empty.
GRIDJIT_API std::vector<std::string> result_names(std::string_view formula,
                                                  const Options& options = {});

/// Owns the caches. Safe to use from many threads; copies share their caches.
class GRIDJIT_API Engine {
 public:
  Engine();
  explicit Engine(const EngineOptions& options);

  /// An engine that shares this one's caches, and knows `definitions` in place of its own.
  [[nodiscard]] Engine with_definitions(const Definitions& definitions) const;

  /// Evaluates `formula` at every point of the grid. With `options.out`, the array returned
  /// refers to that memory.
  // NOLINTNEXTLINE(modernize-use-nodiscard): with `out`, the result may well be dropped.
  Array eval(std::string_view formula, const Axes& axes = {}, const Inputs& inputs = {},
             const Options& options = {}) const;

  /// The same for a formula that may have several results.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  Results eval_all(std::string_view formula, const Axes& axes = {}, const Inputs& inputs = {},
                   const Options& options = {}) const;

  /// Names listed in `inputs` hide constants such as `e`. Any other name that the formula leaves
  /// undefined becomes an input too. An input may turn out to be an array, so errors of type and
  /// extent in a formula that has inputs wait for a run, as does the code for arrays.
  [[nodiscard]] Kernel compile(std::string_view formula, const Axes& axes = {},
                               const std::vector<std::string>& inputs = {},
                               const Options& options = {}) const;

  /// Compiles `formula` for one point at a time, on the CPU.
  [[nodiscard]] Function function(std::string_view formula,
                                  const std::vector<std::string>& parameters,
                                  const FunctionOptions& options = {}) const;

  /// The same as CUDA source that needs nothing else, for a kernel of the host's. It defines
  /// `__device__ double NAME(double, ...)`, or for several results `void NAME(double, ..., double*
  /// results)`. In single precision those are floats.
  [[nodiscard]] DeviceFunction device_function(const std::string& name, std::string_view formula,
                                               const std::vector<std::string>& parameters,
                                               const FunctionOptions& options = {}) const;

  /// The error with which `eval` would refuse these arguments, if any. It compiles nothing, and
  /// reads no element of any array.
  [[nodiscard]] std::optional<Error> check(std::string_view formula, const Axes& axes = {},
                                           const Inputs& inputs = {},
                                           const Options& options = {}) const;

  /// What `compile` would list as the kernel's inputs. It compiles nothing.
  [[nodiscard]] std::vector<std::string> inputs_of(
      std::string_view formula, const Axes& axes = {},
      const std::vector<std::string>& inputs = {}) const;

  /// Checks a call as `eval` would, and tells its results. It reads no element of any array.
  [[nodiscard]] Description describe(std::string_view formula, const Axes& axes = {},
                                     const Inputs& inputs = {}, const Options& options = {}) const;

  /// Likewise takes just the types and shapes of arrays. It refuses `out`, `stream`, and statements
  /// that depend on each other's arrays.
  [[nodiscard]] Split split(std::string_view formula, const Axes& axes = {},
                            const Inputs& inputs = {}, const Options& options = {}) const;

  /// Lists what `eval` makes of the same arguments; an input that is left out counts as the
  /// scalar 1. `arch` is a GPU architecture such as "sm_90", or a CPU target such as "avx512".
  [[nodiscard]] std::string show(Listing listing, std::string_view formula, const Axes& axes = {},
                                 const Inputs& inputs = {}, const Options& options = {},
                                 std::string_view arch = {}) const;

  /// The CPU target that this engine runs on.
  [[nodiscard]] std::string cpu_target() const;
  [[nodiscard]] Statistics statistics() const;
  [[nodiscard]] CacheUsage cache_usage() const;
  /// Empties the caches in memory and on disk. Existing kernels keep working.
  void clear_cache() const;

 private:
  friend struct api::ParsedCall;
  struct State;
  std::shared_ptr<State> state_;
  Definitions definitions_;
};

}  // namespace gridjit
