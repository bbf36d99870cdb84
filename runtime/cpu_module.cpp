#include "runtime/cpu_module.hpp"

#include <dlfcn.h>

#include <mutex>
#include <utility>

#include <llvm/ExecutionEngine/JITLink/EHFrameSupport.h>
#include <llvm/ExecutionEngine/JITLink/JITLinkMemoryManager.h>
#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ExecutorProcessControl.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/Support/MemoryBuffer.h>

#include <gridjit/error.hpp>

#include "runtime/host_memory.hpp"

namespace gridjit::runtime {
namespace {

namespace orc = llvm::orc;

void check(llvm::Error error, const std::string& details = {}) {
  if (!error) return;
  throw Error(ErrorKind::Compiler,
              "LLVM could not load a kernel: " + llvm::toString(std::move(error)) + details);
}

template <class T>
T unwrap(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

/// dlsym on this handle searches gridjit and its dependencies alone.
void* own_library() {
  static void* const handle = [] {
    Dl_info info{};
    ::dladdr(reinterpret_cast<void*>(&own_library), &info);
    return ::dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  }();
  return handle;
}

class Imports : public orc::DefinitionGenerator {
 public:
  explicit Imports(std::map<std::string, const void*> helpers) : helpers_(std::move(helpers)) {}

  llvm::Error tryToGenerate(orc::LookupState& /*state*/, orc::LookupKind /*kind*/,
                            orc::JITDylib& library, orc::JITDylibLookupFlags /*flags*/,
                            const orc::SymbolLookupSet& wanted) override {
    orc::SymbolMap found;
    for (const auto& entry : wanted) {
      const std::string name = (*entry.first).str();
      const auto helper = helpers_.find(name);
      const void* address =
          helper != helpers_.end() ? helper->second : ::dlsym(own_library(), name.c_str());
      if (address == nullptr) continue;
      found[entry.first] = {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
    }
    return library.define(orc::absoluteSymbols(std::move(found)));
  }

 private:
  std::map<std::string, const void*> helpers_;
};

}  // namespace

/// A session per module: it takes microseconds to make, and ending it frees everything.
struct CpuModule::State {
  State()
      : session(unwrap(orc::SelfExecutorProcessControl::Create(
            nullptr, std::make_unique<orc::InPlaceTaskDispatcher>()))),
        linker(session),
        library(session.createBareJITDylib("kernel")) {
    // By default ORC prints these.
    session.setErrorReporter(
        [this](llvm::Error error) { problems += "; " + llvm::toString(std::move(error)); });
  }
  ~State() { llvm::consumeError(session.endSession()); }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  std::string problems;
  std::mutex mutex;
  orc::ExecutionSession session;
  orc::ObjectLinkingLayer linker;
  orc::JITDylib& library;
};

CpuModule::CpuModule(std::string_view object, std::map<std::string, const void*> helpers,
                     bool unwinds) {
  require_room_for((std::size_t{4} << 20U) + 8 * object.size(), "loading a kernel");
  state_ = std::make_unique<State>();
  state_->library.addGenerator(std::make_unique<Imports>(std::move(helpers)));
  if (unwinds) {
    state_->linker.addPlugin(std::make_unique<orc::EHFrameRegistrationPlugin>(
        state_->session, std::make_unique<llvm::jitlink::InProcessEHFrameRegistrar>()));
  }
  check(state_->linker.add(state_->library, llvm::MemoryBuffer::getMemBufferCopy(object)));
}

CpuModule::~CpuModule() = default;

void* CpuModule::function(const std::string& name) const {
  const std::lock_guard lock(state_->mutex);
  auto symbol = state_->session.lookup({&state_->library}, name);
  check(symbol.takeError(), state_->problems);
  return symbol->getAddress().toPtr<void*>();
}

}  // namespace gridjit::runtime
