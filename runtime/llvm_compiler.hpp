// Turns LLVM IR into machine code.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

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

}  // namespace gridjit::runtime
