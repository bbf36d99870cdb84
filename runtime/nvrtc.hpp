// NVIDIA's run-time compiler, opened at run time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/nvrtc_api.hpp"

namespace gridjit::runtime {

class Nvrtc {
 public:
  enum class Output : std::uint8_t {
    Image,  ///< A CUBIN if this NVRTC knows the architecture, else PTX for the driver to finish.
    Ptx,
    Report,  ///< The assembler's account of registers, spills and stack.
  };

  /// Every NVRTC that could be opened.
  static std::vector<const Nvrtc*> all();
  /// One for `arch` that is no newer than the driver, if there is one. Throws if none is.
  static const Nvrtc& choose(int arch, std::optional<int> driver_version);

  [[nodiscard]] std::string compile(const std::string& source, int arch, Output output,
                                    bool allows_fma) const;
  /// Its version and its file.
  [[nodiscard]] const std::string& description() const { return description_; }

 private:
  static const Nvrtc* open(const std::string& candidate);
  /// The `position`th that could be opened. Each maps 100 MB, so they are opened only as needed.
  static const Nvrtc* at(std::size_t position);
  [[nodiscard]] std::string compile_here(const std::string& source, int arch, Output output,
                                         bool allows_fma) const;
  [[nodiscard]] bool knows(int arch) const;
  [[nodiscard]] std::vector<std::string> options(int arch, Output output, bool allows_fma) const;

  nvrtc::Api api_;
  void* library_ = nullptr;
  int major_ = 0;
  int minor_ = 0;
  std::vector<int> archs_;
  std::string description_;
};

/// Names for dlopen, best first: $GRIDJIT_NVRTC alone if it is set; otherwise an added folder, a
/// named toolkit, a conda environment, NVIDIA's wheel in a virtual environment, the loader's path,
/// the usual toolkit folders, and a wheel installed for the user.
std::vector<std::string> nvrtc_candidates();

void add_nvrtc_folder(const std::string& folder);

}  // namespace gridjit::runtime
