#include "runtime/llvm_compiler.hpp"

#include <memory>
#include <mutex>

#include <llvm/ADT/SmallString.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Pass.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

#include <gridjit/error.hpp>

#include "runtime/monitor.hpp"

namespace gridjit::runtime {
namespace {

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
  });
  const std::string triple = llvm::sys::getProcessTriple();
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

std::string run_code_generator(llvm::Module& module, const CpuTarget& target, CodeFormat format) {
  const std::unique_ptr<llvm::TargetMachine> machine = make_machine(target);
  module.setTargetTriple(machine->getTargetTriple().str());
  module.setDataLayout(machine->createDataLayout());

  // Under clang's UBSan, a host reads the bytes before a function that it calls through a pointer.
  llvm::Type* padding = llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), 16);
  std::string problem;
  llvm::raw_string_ostream report(problem);
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    checkpoint();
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

}  // namespace gridjit::runtime
