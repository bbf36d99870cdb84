#include "backend.hpp"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

namespace support {
namespace {

namespace fs = std::filesystem;

Backend selected;

/// In a child, since a process keeps the first driver that it opens.
bool has_real_gpu() {
  const pid_t child = ::fork();
  if (child == 0) std::_Exit(gridjit::cuda_info().gpus.empty() ? 1 : 0);
  int status = -1;
  ::waitpid(child, &status, 0);
  return status == 0;
}

void open_stand_in() {
  const fs::path folder = program_folder().parent_path() / "stand-in";
  if (::dlopen((folder / "libcuda.so.1").c_str(), RTLD_NOW) == nullptr) {
    throw std::runtime_error(std::string("there is no GPU, and no stand-in: ") + ::dlerror());
  }
  const char* earlier = std::getenv("LD_LIBRARY_PATH");
  const std::string path = folder.string() + (earlier == nullptr ? "" : ":" + std::string(earlier));
  ::setenv("LD_LIBRARY_PATH", path.c_str(), 1);
}

}  // namespace

std::string emulator() {
  const char* name = std::getenv("GRIDJIT_TEST_EMULATOR");
  return name == nullptr ? "" : name;
}

bool select_backend(const std::string& name, fs::path folder) {
  static const TemporaryFolder temporary;
  if (folder.empty()) folder = temporary.path();
  ::setenv("GRIDJIT_CACHE_DIR", (folder / "cache").c_str(), 1);
  for (const char* variable :
       {"GRIDJIT_NUM_THREADS", "OMP_NUM_THREADS", "GRIDJIT_CPU_TARGET", "GRIDJIT_DUMP_DIR"}) {
    ::unsetenv(variable);
  }
  ::setenv("GRIDJIT_VERIFY", "1", 1);
  ::setenv("GRIDJIT_DEVICE", name == "cuda" ? "cuda" : "cpu", 1);
  if (name != "cuda") {
    ::setenv("GRIDJIT_CPU_TARGET", name.c_str(), 1);
    selected = {name, name == "interpreter" ? "the interpreter" : "the CPU, as " + name, "cpu"};
    return std::ranges::count(gridjit::cpu_targets(), name) > 0;
  }
  if (!has_real_gpu()) open_stand_in();
  const gridjit::CudaInfo cuda = gridjit::cuda_info();
  if (!cuda.problem.empty()) throw std::runtime_error(cuda.problem);
  const gridjit::GpuInfo& gpu = cuda.gpus.front();
  selected = {name, "CUDA, on " + gpu.name, "cuda", gpu.name.starts_with("stand-in")};
  const auto setting = [](const char* variable) {
    return std::string(std::getenv(variable) == nullptr ? "" : std::getenv(variable));
  };
  selected.has_pool = setting("GRIDJIT_GPU_POOL_BYTES") != "0";
  if (!selected.has_pool) selected.description += ", with no pool";
  if (selected.is_stand_in && !setting("STAND_IN_SEED").empty())
    selected.description += ", shuffled by seed " + setting("STAND_IN_SEED");
  if (selected.is_stand_in) ::setenv("GRIDJIT_DUMP_DIR", (folder / "kernels").c_str(), 1);
  return true;
}

const Backend& backend() { return selected; }

fs::path program_folder() { return fs::read_symlink("/proc/self/exe").parent_path(); }

TemporaryFolder::TemporaryFolder() {
  std::string name = fs::temp_directory_path() / "gridjit-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace support
