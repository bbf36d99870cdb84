// Any text gives a result or a gridjit::Error. It goes through the whole compiler, to the
// interpreter.
#include <cstdint>
#include <vector>

#include <gridjit/gridjit.hpp>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gridjit;
  static const Engine engine(
      {.disk_cache_bytes = 0, .memory_cache_entries = 1, .cpu_target = "interpreter"});
  static const Axes axes{{"x", linspace(-1, 1, 2)}, {"y", range(3)}};
  static const std::vector<double> reals{0, 1, 2.5, -1, 4, 5};
  static const std::vector<std::int32_t> wholes{0, 2, 7};
  static const Inputs inputs{{"a", 2},
                             {"b", std::complex(0.5, 1.0)},
                             {"u", View(reals.data(), {2, 3})},
                             {"t", View(wholes.data(), {3})}};
  try {
    engine.eval_all({reinterpret_cast<const char*>(data), size}, axes, inputs,
                    {.device = "cpu",
                     .math = size % 5 == 0 ? Math::Fast : Math::Precise,
                     .should_stop = [] { return true; }});
    return 0;
  } catch (const Error&) {
    return 0;
  }
}
