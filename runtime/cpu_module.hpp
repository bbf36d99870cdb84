// Machine code, linked into this process by LLVM's ORC.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace gridjit::runtime {

class CpuModule {
 public:
  /// `helpers` are functions of gridjit that the code may call. Other symbols come from the
  /// libraries that gridjit itself links, never from a host's own copy of them.
  CpuModule(std::string_view object, const std::map<std::string, void*>& helpers);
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
