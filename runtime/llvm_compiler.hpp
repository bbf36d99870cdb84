// Turns LLVM IR into machine code, and links that into this process.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/cpu_target.hpp"

namespace llvm {
class Module;
}

namespace gridjit::runtime {

enum class CodeFormat : std::uint8_t { Object, Assembly, Source };

/// `emit` fills an empty module. This then runs code generation alone: the IR is already
/// vector-typed, so the optimiser has little to add and would double the time.
std::string generate_code(const std::function<void(llvm::Module&)>& emit, const CpuTarget& target,
                          CodeFormat format);

std::string llvm_version();
/// LLVM's name for this CPU, such as "znver3".
std::string host_cpu_name();

/// Machine code, linked by LLVM's ORC.
class CpuModule {
 public:
  /// `helpers` are addresses that the code may use. Other symbols come from the
  /// libraries that gridjit itself links, never from a host's own copy of them. Exceptions
  /// pass through it only if it `unwinds`, which slows all that the process throws.
  CpuModule(std::string_view object, std::map<std::string, const void*> helpers, bool unwinds);
  /// Frees the code.
  ~CpuModule();
  CpuModule(const CpuModule&) = delete;
  CpuModule& operator=(const CpuModule&) = delete;

  [[nodiscard]] void* function(const std::string& name) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gridjit::runtime
