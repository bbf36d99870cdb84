// The back end that this process tests.
#pragma once

#include <filesystem>
#include <string>

#include <gridjit/gridjit.hpp>

namespace support {

#ifdef __aarch64__
inline constexpr bool kIsArm = true;
#else
inline constexpr bool kIsArm = false;
#endif

/// $GRIDJIT_TEST_EMULATOR: the program that runs this one, if it is for another architecture.
std::string emulator();

struct Backend {
  std::string name;  ///< "cuda", or a CPU target.
  std::string description;
  gridjit::Device device;
  bool is_stand_in = false;
  /// Without one, each allocation has its exact size and new contents, which hides no overrun.
  bool has_pool = true;

  [[nodiscard]] bool is_interpreter() const { return name == "interpreter"; }
  /// Whether its functions have the interpreter's bits, as on any device with FMA.
  [[nodiscard]] bool has_fma() const { return name != "sse2"; }
  /// Whether billions of points take seconds rather than hours.
  [[nodiscard]] bool is_fast() const {
    return !is_interpreter() && !is_stand_in && emulator().empty();
  }
};

/// Sets up the environment, which child processes inherit. False if the machine lacks `name`.
/// For "cuda" it forks, so call it before any other use of gridjit. Compiled kernels go to
/// `folder`, or if that is empty, to a temporary one.
bool select_backend(const std::string& name, std::filesystem::path folder);
const Backend& backend();

/// The folder of the test program, which also holds `gridjit`.
std::filesystem::path program_folder();

/// A new folder, which is removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace support
