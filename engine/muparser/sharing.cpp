#include "engine/muparser/sharing.hpp"

#include <pthread.h>

#include "runtime/memory_cache.hpp"

namespace gridjit::muparser {
namespace {

constexpr std::size_t kMostRemembered = 256;

struct Tables {
  std::mutex compiling;
  std::mutex finding;  ///< Round the locks inside `shapes`, which a fork cannot take.
  runtime::MemoryCache<SharedShape> shapes{kMostRemembered};
  std::mutex declaring;  ///< Likewise.
  runtime::MemoryCache<const DeclaredFormula> declared{kMostRemembered};
};

Tables& tables() {
  static Tables* const all = [] {
    const auto unlock = [] {
      for (std::mutex* each : {&tables().finding, &tables().declaring, &tables().compiling})
        each->unlock();
    };
    ::pthread_atfork([] { std::lock(tables().compiling, tables().declaring, tables().finding); },
                     unlock, unlock);
    return new Tables;
  }();
  return *all;
}

}  // namespace

std::mutex& compile_mutex() { return tables().compiling; }

std::shared_ptr<SharedShape> find_shape(const std::string& shape) {
  const std::lock_guard lock(tables().finding);
  return tables().shapes.get(shape, [] { return std::make_shared<SharedShape>(); });
}

std::shared_ptr<const DeclaredFormula> find_declared(const Declaration& declaration) {
  const std::lock_guard lock(tables().declaring);
  return tables().declared.get(
      declaration.text(), [&] { return std::make_shared<const DeclaredFormula>(declaration); });
}

const Engine& default_engine() {
  static const auto* const engine = new Engine({.disk_cache_bytes = 0});
  return *engine;
}

}  // namespace gridjit::muparser
