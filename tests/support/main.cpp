// Runs the suite on one back end. Tests tagged [once] do not depend on which, and those tagged
// [cuda], [stand-in] or [pool] need that. Those tagged [heavy] are too slow for compute-sanitizer.
// Each is also tagged with its file, as in [#reductions].
#define CATCH_CONFIG_RUNNER
#include <iostream>

#include <oneapi/tbb/global_control.h>
#include <catch2/catch.hpp>

#include "backend.hpp"

namespace {

constexpr int kSkipped = 77;

int run(int argc, char** argv) {
  Catch::Session session;
  std::string name = gridjit::cpu_targets().front();
  std::string kernels;
  session.cli(
      session.cli() |
      Catch::clara::Opt(name, "name")["--backend"]("interpreter, a CPU target or cuda") |
      Catch::clara::Opt(kernels, "folder")["--kernels"]("keeps compiled kernels for later runs"));
  if (session.applyCommandLine(argc, argv) != 0) return 1;
  if (!support::select_backend(name, kernels)) {
    std::cout << "skipped: this CPU lacks " << name << '\n';
    return kSkipped;
  }
  const support::Backend& backend = support::backend();
  std::cout << "back end: " << backend.description << '\n';

  Catch::ConfigData& config = session.configData();
  config.warnings = Catch::WarnAbout::NoAssertions;
  config.filenamesAsTags = true;
  if (config.testsOrTags.empty()) config.testsOrTags.emplace_back("~[once]");
  if (!backend.device.is_cuda()) config.testsOrTags.emplace_back("~[cuda]");
  if (!backend.is_stand_in) config.testsOrTags.emplace_back("~[stand-in]");
  if (backend.is_interpreter()) config.testsOrTags.emplace_back("~[compiled]");
  if (!backend.has_pool) config.testsOrTags.emplace_back("~[pool]");
  if (backend.device.is_cuda() && !backend.is_stand_in)
    std::cout << "skipped: the tests tagged [stand-in], which a real driver cannot run\n";
  // So that a machine with two cores still tests many threads.
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, 16);
  return session.run() == 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
