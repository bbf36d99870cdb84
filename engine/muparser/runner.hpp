// Compiled code for one point, bound to one parser's variables, constants and callbacks.
#pragma once

#include <gridjit/detail/muparser_code.hpp>

namespace gridjit::muparser {

/// `run(state, 0)` returns the last result, and stores any others through the MuEntry that it was
/// made for. It refers to its formula's tokens, which must stay where they are.
class Runner {
 public:
  Runner() = default;
  virtual ~Runner() = default;
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  decltype(detail::MuEntry::run) run = nullptr;
  void* state = nullptr;
};

}  // namespace gridjit::muparser
