// Any bytes, as a .npy file, a .npz file or a table, give a readable array or a gridjit::Error.
#include <cstdint>
#include <optional>
#include <string>

#include <gridjit/gridjit.hpp>

#include "files/data_file.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  for (const std::optional<std::string>& part : {std::optional<std::string>(), {"x"}, {"1"}}) {
    try {
      const gridjit::Array array = gridjit::console::parse_data(
          {{reinterpret_cast<const char*>(data), size}, nullptr}, {"fuzz", part});
      static_cast<void>(array.to_vector<std::complex<double>>());
    } catch (const gridjit::Error&) {
      continue;
    }
  }
  return 0;
}
