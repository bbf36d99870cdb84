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
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

#include <gridjit/error.hpp>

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

}  // namespace

std::string generate_code(llvm::Module& module, const CpuTarget& target, CodeFormat format) {
  const std::unique_ptr<llvm::TargetMachine> machine = make_machine(target);
  module.setTargetTriple(machine->getTargetTriple().str());
  module.setDataLayout(machine->createDataLayout());

  // Under clang's UBSan, a host reads the bytes before a function that it calls through a pointer.
  llvm::Type* padding = llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), 16);
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) function.setPrefixData(llvm::Constant::getNullValue(padding));
  }

  std::string problem;
  llvm::raw_string_ostream report(problem);
  if (llvm::verifyModule(module, &report)) {
    throw Error(ErrorKind::Compiler, "gridjit generated invalid LLVM IR: " + problem);
  }
  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  if (format == CodeFormat::Source) {
    module.print(stream, nullptr);
  } else {
    llvm::legacy::PassManager passes;  // The assembly is complete only once this is gone.
    const auto type = format == CodeFormat::Object ? llvm::CodeGenFileType::ObjectFile
                                                   : llvm::CodeGenFileType::AssemblyFile;
    if (machine->addPassesToEmitFile(passes, stream, nullptr, type)) {
      throw Error(ErrorKind::Compiler, "LLVM cannot generate code for this CPU");
    }
    passes.run(module);
  }
  return std::string(code);
}

std::string llvm_version() { return "LLVM " LLVM_VERSION_STRING; }

std::string host_cpu_name() { return llvm::sys::getHostCPUName().str(); }

}  // namespace gridjit::runtime
