#include "runtime/llvm_compiler.hpp"

#include <dlfcn.h>

#include <memory>
#include <mutex>
#include <type_traits>
#include <utility>

#include <llvm/ADT/SmallString.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/JITLink/EHFrameSupport.h>
#include <llvm/ExecutionEngine/JITLink/JITLinkMemoryManager.h>
#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ExecutorProcessControl.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Pass.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

#if LLVM_VERSION_MAJOR >= 20
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/EHFrameRegistrationPlugin.h>
#endif
#if LLVM_VERSION_MAJOR >= 21
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>
#endif

#include <gridjit/error.hpp>

#include "runtime/host_memory.hpp"
#include "runtime/monitor.hpp"

namespace gridjit::runtime {
namespace {

/// LLVM 21 changed its type from a string to a class.
auto process_triple() {
  return std::remove_cvref_t<decltype(std::declval<llvm::Module>().getTargetTriple())>(
      llvm::sys::getProcessTriple());
}

std::unique_ptr<llvm::TargetMachine> make_machine(const CpuTarget& target) {
  static std::once_flag initialised;
  std::call_once(initialised, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    // The scheduler would undo the interleaving of a block's vectors, which costs a tenth of the
    // speed. The options belong to our own hidden copy of LLVM, so no host's copy sees them.
    llvm::cl::getRegisteredOptions().at("enable-misched")->addOccurrence(0, "", "false");
    // Strength reduction takes a tenth of the time to compile, and these loops gain nothing by it.
    llvm::cl::getRegisteredOptions().at("disable-lsr")->addOccurrence(0, "", "true");
#ifdef __aarch64__
    // These turn branches into selects. A function of one point would then compute the side that
    // it does not take, and raise that side's floating-point exceptions.
    for (const char* pass : {"aarch64-enable-atomic-cfg-tidy", "aarch64-enable-early-ifcvt"})
      llvm::cl::getRegisteredOptions().at(pass)->addOccurrence(0, "", "false");
#endif
  });
  const auto triple = process_triple();
  std::string problem;
  const llvm::Target* native = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (native == nullptr) throw Error(ErrorKind::Compiler, "LLVM lacks this CPU: " + problem);
  llvm::TargetOptions options;
  // It then fuses only the instructions that are marked for it.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(
      native->createTargetMachine(triple, target.llvm_cpu, "", options, llvm::Reloc::PIC_,
                                  llvm::CodeModel::Small, llvm::CodeGenOptLevel::Default));
}

/// No exception may pass through LLVM, and it cannot be told to stop. So once the call has been
/// stopped, this pass drops the bodies of the functions yet to come, which leaves it nothing to do.
class DropRestIfStopped : public llvm::FunctionPass {
 public:
  DropRestIfStopped() : llvm::FunctionPass(identity) {}

  void getAnalysisUsage(llvm::AnalysisUsage& usage) const override { usage.setPreservesAll(); }
  bool runOnFunction(llvm::Function& function) override {
    if (!is_stopped()) return false;
    for (llvm::Function& later :
         llvm::make_range(std::next(function.getIterator()), function.getParent()->end()))
      later.deleteBody();
    return true;
  }

 private:
  static inline char identity = 0;
};

/// LLVM takes each function through all the passes that stand between two module passes, and then
/// the next function. Each such run ends with a poll.
class StoppablePasses : public llvm::legacy::PassManager {
 public:
  void add(llvm::Pass* pass) override {
    if (pass->getPassKind() == llvm::PT_Module && pass->getAsImmutablePass() == nullptr) add_poll();
    PassManager::add(pass);
  }
  void add_poll() { PassManager::add(new DropRestIfStopped); }
};

/// For AArch64, LLVM widens a vector of one single to two, and the other lane raises exceptions
/// from whatever it holds. So arithmetic on such vectors is rewritten on their elements.
void scalarize_lone_singles(llvm::Function& function) {
  const llvm::Type* lone =
      llvm::FixedVectorType::get(llvm::Type::getFloatTy(function.getContext()), 1);
  for (llvm::Instruction& whole : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&whole);
    const bool computes = call != nullptr ||
                          llvm::isa<llvm::BinaryOperator, llvm::FCmpInst>(whole) ||
                          (whole.isCast() && !llvm::isa<llvm::BitCastInst>(whole));
    if (!computes || (whole.getType() != lone && whole.getOperand(0)->getType() != lone)) continue;
    const auto operands = call != nullptr ? call->args() : whole.operands();
    if (!llvm::all_of(operands, [](llvm::Value* in) { return in->getType()->isVectorTy(); }))
      continue;
    if (call != nullptr && call->mayReadOrWriteMemory()) continue;
    llvm::IRBuilder<> b(&whole);
    llvm::SmallVector<llvm::Value*> elements;
    for (llvm::Value* in : operands)
      elements.push_back(b.CreateExtractElement(in, std::uint64_t{0}));
    llvm::Type* type = whole.getType()->getScalarType();
    llvm::Value* element = nullptr;
    if (call != nullptr) {
      element = b.CreateIntrinsic(type, call->getIntrinsicID(), elements);
    } else {
      llvm::Instruction* copy = whole.clone();
      copy->mutateType(type);
      for (unsigned i = 0; i < elements.size(); ++i) copy->setOperand(i, elements[i]);
      element = b.Insert(copy);
    }
    whole.replaceAllUsesWith(b.CreateVectorSplat(1, element));
    whole.eraseFromParent();
  }
}

std::string run_code_generator(llvm::Module& module, const CpuTarget& target, CodeFormat format) {
  const std::unique_ptr<llvm::TargetMachine> machine = make_machine(target);
  module.setTargetTriple(process_triple());
  module.setDataLayout(machine->createDataLayout());

  // Under clang's UBSan, a host reads the bytes before a function that it calls through a pointer.
  llvm::Type* padding = llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), 16);
  std::string problem;
  llvm::raw_string_ostream report(problem);
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    checkpoint();
    if (machine->getTargetTriple().isAArch64()) scalarize_lone_singles(function);
    function.setPrefixData(llvm::Constant::getNullValue(padding));
    if (llvm::verifyFunction(function, &report))
      throw Error(ErrorKind::Compiler, "gridjit generated invalid LLVM IR: " + problem);
  }

  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  if (format == CodeFormat::Source) {
    module.print(stream, nullptr);
  } else {
    StoppablePasses passes;  // The assembly is complete only once this is gone.
    const auto type = format == CodeFormat::Object ? llvm::CodeGenFileType::ObjectFile
                                                   : llvm::CodeGenFileType::AssemblyFile;
    if (machine->addPassesToEmitFile(passes, stream, nullptr, type)) {
      throw Error(ErrorKind::Compiler, "LLVM cannot generate code for this CPU");
    }
    passes.add_poll();
    passes.run(module);
  }
  checkpoint();  // The code is incomplete if the call was stopped.
  return std::string(code);
}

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

std::string generate_code(const std::function<void(llvm::Module&)>& emit, const CpuTarget& target,
                          CodeFormat format) {
  struct Unit {
    llvm::LLVMContext context;
    llvm::Module module{"gridjit", context};
  };
  auto unit = std::make_shared<Unit>();
  unit->context.setDiscardValueNames(format == CodeFormat::Object);
  emit(unit->module);
  // One function may be most of a module, as a loop with a long body is, and has no poll inside.
  constexpr unsigned kManyInstructions = 5000;
  if (unit->module.getInstructionCount() < kManyInstructions)
    return run_code_generator(unit->module, target, format);
  return compile_abandonably([unit = std::move(unit), target, format] {
    return run_code_generator(unit->module, target, format);
  });
}

std::string llvm_version() { return "LLVM " LLVM_VERSION_STRING; }

std::string host_cpu_name() { return llvm::sys::getHostCPUName().str(); }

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
#if LLVM_VERSION_MAJOR >= 21
    state_->linker.addPlugin(unwrap(orc::EHFrameRegistrationPlugin::Create(state_->session)));
#else
    state_->linker.addPlugin(std::make_unique<orc::EHFrameRegistrationPlugin>(
        state_->session, std::make_unique<llvm::jitlink::InProcessEHFrameRegistrar>()));
#endif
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
