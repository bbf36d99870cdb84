#include "runtime/nvrtc.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <mutex>

#include <fmt/format.h>

#include <gridjit/error.hpp>

#include "runtime/host_memory.hpp"
#include "runtime/monitor.hpp"

namespace gridjit::runtime {
namespace {

// Measured with version 13.0, and rounded up.
constexpr std::size_t kBytesToLoad = std::size_t{192} << 20U;
constexpr std::size_t kLeastBytesToCompile = std::size_t{24} << 20U;
constexpr std::size_t kMostBytesPerCharacter = 2048;

void check(int result, std::string_view call, std::string_view log = {}) {
  if (result == 0) return;
  throw Error(ErrorKind::Compiler,
              fmt::format("{} failed with NVRTC error {}\n{}", call, result, log));
}

std::string fetch(void* program, int (*get_size)(void*, std::size_t*), int (*get)(void*, char*)) {
  std::size_t size = 0;
  check(get_size(program, &size), "reading the size of its output");
  std::string bytes(size, '\0');
  check(get(program, bytes.data()), "reading its output");
  return bytes;
}

std::string without_terminator(std::string text) {
  text.erase(std::min(text.find('\0'), text.size()));
  return text;
}

}  // namespace

const Nvrtc* Nvrtc::open(const std::string& candidate) {
  auto opened = std::make_unique<Nvrtc>();
  opened->library_ = ::dlopen(candidate.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (opened->library_ == nullptr) return nullptr;
  nvrtc::Api& api = opened->api_;
  bool complete = true;
  const auto resolve = [&](const char* name) {
    void* const address = ::dlsym(opened->library_, name);
    complete = complete && address != nullptr;
    return address;
  };
#define GRIDJIT_RESOLVE(name, parameters) \
  api.name = reinterpret_cast<decltype(api.name)>(resolve(#name));
  GRIDJIT_NVRTC_CALLS(GRIDJIT_RESOLVE)
#undef GRIDJIT_RESOLVE
  api.nvrtcSetFlowCallback = reinterpret_cast<decltype(api.nvrtcSetFlowCallback)>(
      ::dlsym(opened->library_, "nvrtcSetFlowCallback"));
  int count = 0;
  if (!complete || api.nvrtcVersion(&opened->major_, &opened->minor_) != 0 || opened->major_ < 12 ||
      api.nvrtcGetNumSupportedArchs(&count) != 0 || count < 1) {
    return nullptr;
  }
  opened->archs_.resize(static_cast<std::size_t>(count));
  if (api.nvrtcGetSupportedArchs(opened->archs_.data()) != 0) return nullptr;
  std::ranges::sort(opened->archs_);

  Dl_info info{};
  ::dladdr(reinterpret_cast<void*>(api.nvrtcVersion), &info);
  std::error_code ignored;
  const std::filesystem::path file = std::filesystem::canonical(info.dli_fname, ignored);
  // NVRTC opens this by name as it compiles, and the loader does not look in a wheel's folder.
  const auto builtins = fmt::format("libnvrtc-builtins.so.{}.{}", opened->major_, opened->minor_);
  ::dlopen((file.parent_path() / builtins).c_str(), RTLD_LAZY | RTLD_LOCAL);
  // The size tells patch releases apart, which nvrtcVersion does not.
  opened->description_ = fmt::format("NVRTC {}.{} ({}, {} bytes)", opened->major_, opened->minor_,
                                     file.string(), std::filesystem::file_size(file, ignored));
  return opened.release();
}

const Nvrtc* Nvrtc::at(std::size_t position) {
  struct Search {
    std::mutex mutex;
    std::vector<std::string> candidates = nvrtc_candidates();
    std::size_t tried = 0;
    std::vector<const Nvrtc*> found;
  };
  static auto* const search = new Search;  // Kept, like the libraries.
  const std::lock_guard lock(search->mutex);
  while (search->found.size() <= position && search->tried < search->candidates.size()) {
    // Else a library that did not fit would count as missing, for good.
    require_room_for(kBytesToLoad, "loading NVRTC");
    std::unique_ptr<const Nvrtc> opened(open(search->candidates[search->tried++]));
    if (opened != nullptr &&
        std::ranges::count(search->found, opened->library_, &Nvrtc::library_) == 0) {
      search->found.push_back(opened.release());
    }
  }
  return position < search->found.size() ? search->found[position] : nullptr;
}

std::vector<const Nvrtc*> Nvrtc::all() {
  std::vector<const Nvrtc*> found;
  while (const Nvrtc* next = at(found.size())) found.push_back(next);
  return found;
}

const Nvrtc& Nvrtc::choose(int arch, std::optional<int> driver_version) {
  const int newest_major = driver_version ? *driver_version / 1000 : 13;
  const Nvrtc* through_ptx = nullptr;
  std::string unfit;
  for (std::size_t position = 0; const Nvrtc* nvrtc = at(position); ++position) {
    if (driver_version && nvrtc->major_ > newest_major) {
      unfit += fmt::format("{} is newer than the driver; ", nvrtc->description_);
    } else if (nvrtc->knows(arch)) {
      return *nvrtc;
    } else if (!driver_version || arch < nvrtc->archs_.front()) {
      unfit += fmt::format("{} does not support sm_{}; ", nvrtc->description_, arch);
    } else if (through_ptx == nullptr) {
      through_ptx = nvrtc;
    }
  }
  if (through_ptx != nullptr) return *through_ptx;
  // Version 13 dropped the cards before Turing.
  const bool needs_12 = newest_major < 13 || arch < 75;
  throw Error(ErrorKind::Device,
              fmt::format("no usable NVRTC was found: {}install version {} of the CUDA toolkit or "
                          "NVIDIA's wheel (pip install {}), or set GRIDJIT_NVRTC "
                          "to the library",
                          unfit, needs_12 ? 12 : 13,
                          needs_12 ? "nvidia-cuda-nvrtc-cu12" : "'nvidia-cuda-nvrtc==13.*'"));
}

bool Nvrtc::knows(int arch) const { return std::ranges::binary_search(archs_, arch); }

std::vector<std::string> Nvrtc::options(int arch, Output output, bool allows_fma) const {
  const bool assembles = knows(arch) && output != Output::Ptx;
  std::vector<std::string> chosen{
      fmt::format("--gpu-architecture={}_{}", assembles ? "sm" : "compute",
                  *std::prev(std::ranges::upper_bound(archs_, arch))),
      "--std=c++17",
      allows_fma ? "--fmad=true" : "--fmad=false",
      "--ftz=false",
      "--prec-div=true",
      "--prec-sqrt=true"};
  const int version = 100 * major_ + minor_;
  if (version >= 1204) chosen.emplace_back("--minimal");
  // Its own cache would duplicate ours, and would initialise the driver to do so.
  if (version >= 1209) chosen.emplace_back("--no-cache");
  if (output == Output::Report) chosen.emplace_back("--ptxas-options=-v");
  return chosen;
}

std::string Nvrtc::compile(const std::string& source, int arch, Output output,
                           bool allows_fma) const {
  // NVRTC polls often until it assembles, which for a long source takes seconds.
  constexpr std::size_t kLongSource = std::size_t{32} << 10U;
  const auto work = [=, this] { return compile_here(source, arch, output, allows_fma); };
  return source.size() < kLongSource ? work() : compile_abandonably(work);
}

std::string Nvrtc::compile_here(const std::string& source, int arch, Output output,
                                bool allows_fma) const {
  require_room_for(kLeastBytesToCompile, "compiling the formula");
  void* program = nullptr;
  check(api_.nvrtcCreateProgram(&program, source.c_str(), "gridjit.cu", 0, nullptr, nullptr),
        "nvrtcCreateProgram");
  const std::unique_ptr<void*, int (*)(void**)> destroyer(&program, api_.nvrtcDestroyProgram);
  if (Monitor* monitor = Monitor::current();
      monitor != nullptr && api_.nvrtcSetFlowCallback != nullptr) {
    const auto poll = [](void* own, void*) {
      return static_cast<Monitor*>(own)->is_stopped() ? 1 : 0;
    };
    check(api_.nvrtcSetFlowCallback(program, poll, monitor), "nvrtcSetFlowCallback");
  }

  std::vector<std::string> texts = options(arch, output, allows_fma);
  // The assembler optimises across calls, in a time that grows with the square of their number.
  // Taking each function alone is linear, and makes a fifth more code.
  constexpr std::size_t kHugeSource = std::size_t{2} << 20U;
  if (source.size() > kHugeSource && major_ >= 13)
    texts.emplace_back("--ptxas-options=--Ofast-compile=min");
  std::vector<const char*> pointers(texts.size());
  std::ranges::transform(texts, pointers.begin(), &std::string::c_str);
  const int result =
      api_.nvrtcCompileProgram(program, static_cast<int>(pointers.size()), pointers.data());
  if (result != 0) checkpoint();
  std::string log =
      without_terminator(fetch(program, api_.nvrtcGetProgramLogSize, api_.nvrtcGetProgramLog));
  // NVRTC survives a lack of memory, but reports it as an error in the source.
  if (result != 0)
    require_room_for(kLeastBytesToCompile + kMostBytesPerCharacter * source.size(),
                     "compiling the formula");
  check(result, "nvrtcCompileProgram", log);

  if (output == Output::Report) return log;
  if (output == Output::Image && knows(arch)) {
    return fetch(program, api_.nvrtcGetCUBINSize, api_.nvrtcGetCUBIN);
  }
  return without_terminator(fetch(program, api_.nvrtcGetPTXSize, api_.nvrtcGetPTX));
}

}  // namespace gridjit::runtime
