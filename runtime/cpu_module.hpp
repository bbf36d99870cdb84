// Machine code, linked into this process by LLVM's ORC.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace gridjit::runtime {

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
