// What all the parsers of a process share. None of it is ever destroyed, since a host may evaluate
// as it exits.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include <gridjit/engine.hpp>

#include "engine/muparser/bulk_code.hpp"
#include "engine/muparser/declaration.hpp"
#include "engine/muparser/machine_code.hpp"

namespace gridjit::muparser {

/// One thread at a time compiles, and a fork waits for it. So a child inherits no lock that is
/// held.
std::mutex& compile_mutex();

/// Code that is compiled once, and the count of the calls that may pay for it.
template <class Code>
class SharedCode {
 public:
  /// Returns the total.
  std::int64_t add_calls(std::int64_t count) {
    return calls_.fetch_add(count, std::memory_order_relaxed) + count;
  }

  [[nodiscard]] bool is_made() const { return is_made_; }

  /// Null if `make`, now or earlier, has thrown an Error. Unless it `waits`, also null while
  /// another thread compiles.
  template <class Make>
  const Code* get(bool waits, const Make& make) {
    if (is_made_) return code_.get();
    std::unique_lock lock(compile_mutex(), std::defer_lock);
    if (waits) lock.lock();
    if (!waits && !lock.try_lock()) return nullptr;
    if (is_made_) return code_.get();
    try {
      code_ = make();
    } catch (const Error&) {
      code_.reset();  // Threaded code or muparser goes on.
    }
    is_made_ = true;
    return code_.get();
  }

 private:
  std::atomic<std::int64_t> calls_ = 0;
  std::atomic<bool> is_made_ = false;
  std::unique_ptr<const Code> code_;
};

struct SharedShape {
  SharedCode<MachineCode> point;
  SharedCode<BulkCode> bulk;
};

/// These two remember the last 256 that they were asked for.
std::shared_ptr<SharedShape> find_shape(const std::string& shape);
std::shared_ptr<const DeclaredFormula> find_declared(const Declaration& declaration);

/// The engine of the parsers that were given none.
const Engine& default_engine();

}  // namespace gridjit::muparser
