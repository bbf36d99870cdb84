#include "host_build.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <vector>

#include "fenced.hpp"

namespace stand_in {
namespace {

constexpr const char* kPrelude =
#include "prelude.inc"
    ;

/// Misaligned accesses, overflow and indices outside local arrays trap.
const std::vector<std::string> kFlags{"-xc++",
                                      "-std=c++17",
                                      "-O1",
                                      "-shared",
                                      "-fPIC",
                                      "-fno-semantic-interposition",
                                      "-pipe",
                                      "-nostdlib",
                                      "-ffp-contract=off",
                                      "-fno-builtin",
                                      "-fno-strict-aliasing",
                                      "-fsanitize=alignment,bounds,shift,signed-integer-overflow",
                                      "-fsanitize=integer-divide-by-zero,float-cast-overflow",
                                      "-fsanitize-undefined-trap-on-error"};

void compile(std::vector<std::string> words) {
  words.insert(words.begin(), kFlags.begin(), kFlags.end());
  words.insert(words.begin(), STAND_IN_COMPILER);
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  pid_t child = 0;
  int status = -1;
  if (::posix_spawn(&child, pointers[0], nullptr, nullptr, pointers.data(), environ) == 0)
    ::waitpid(child, &status, 0);
  if (status != 0) condemn("the host's compiler refused a kernel");
}

}  // namespace

std::optional<HostBuild> build_for_host(const std::string& kernel) {
  const char* folder = std::getenv("GRIDJIT_DUMP_DIR");
  const std::string stem = std::filesystem::path(folder == nullptr ? "" : folder) / kernel;
  const std::ifstream file(stem + ".cu");
  if (!file) return std::nullopt;
  std::ostringstream contents;
  contents << file.rdbuf();
  std::string source = contents.str();
  const bool synchronises = source.find("_sync") != std::string::npos;

  const std::string shared = "extern __shared__ double shared[];";
  if (const std::size_t at = source.find(shared); at != std::string::npos) {
    source.replace(at, shared.size(), "double* const shared = (double*)stand_in_thread->shared;");
  }
  source = kPrelude + source + "\nSTAND_IN_EXPORT(" + kernel + ")\n";
  std::string recipe = STAND_IN_COMPILER + source;
  for (const std::string& flag : kFlags) recipe += flag;
  const std::string library = stem + "." + std::to_string(std::hash<std::string>{}(recipe)) + ".so";
  if (!std::filesystem::exists(library)) {
    const std::string own = library + "." + std::to_string(::getpid());
    std::ofstream(own + ".cpp") << source;
    compile({own + ".cpp", "-o", own, "-lm"});
    std::filesystem::remove(own + ".cpp");
    std::filesystem::rename(own, library);
  }
  return HostBuild{library, synchronises};
}

}  // namespace stand_in
