// What the copies of a Function share: its code, and all that the code reads.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include <gridjit/function.hpp>

#include "engine/api/formula.hpp"
#include "engine/backends/cpu/batch_abi.hpp"
#include "runtime/llvm_compiler.hpp"

namespace gridjit {

struct Function::Parts {
  /// Compiles `lowered` for single points. `formula` owns its native functions, if it has any.
  Parts(step::Point lowered, const std::vector<Variable>& variables, std::vector<Table> kept,
        std::shared_ptr<const api::Formula> formula, const backends::Toolchain& toolchain);

  step::Point point;
  std::shared_ptr<const api::Formula> owner_of_natives;
  std::vector<Table> tables;
  std::vector<const void*> table_addresses;
  std::vector<const void*> words;     ///< As cpu::compile_point takes them.
  std::vector<cpu::ByteRange> fixed;  ///< The memory of each variable and then each table.
  const runtime::CpuTarget& target;
  /// Weak, since a function that outlives its engine should not keep all the engine's code.
  std::weak_ptr<runtime::ModuleCache> modules;
  std::shared_ptr<const runtime::CpuModule> module;

  mutable std::mutex compiling;
  mutable std::shared_ptr<const runtime::CpuModule> batch_module;
  mutable std::atomic<BatchPointer> of_columns = nullptr;
};

}  // namespace gridjit
