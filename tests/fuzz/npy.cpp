// Any bytes give an array that lies within them, or a gridjit::Error.
#include <cstdint>
#include <string>

#include <gridjit/gridjit.hpp>

#include "files/read_npy.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const gridjit::Array array = gridjit::console::parse_npy(
        {{reinterpret_cast<const char*>(data), size}, nullptr}, "fuzz.npy");
    static_cast<void>(array.to_vector<std::complex<double>>());
    return 0;
  } catch (const gridjit::Error&) {
    return 0;
  }
}
