// An exit handler that runs after all else may still compile, evaluate and be refused.
#include <malloc.h>

#include <cstdlib>

#include <gridjit/gridjit.h>
#include <gridjit/gridjit.hpp>

namespace {

/// `name` is that of a function which is 0 at 0.
bool works(const std::string& name) {
  const gridjit::Engine engine({.disk_cache_bytes = 0});
  const gridjit::Axes axes{{"x", gridjit::range(40)}, {"y", gridjit::range(50)}};
  const gridjit::Array grid = engine.eval(name + "(x)*cos(y*pi) + y", axes, {}, {.device = "cpu"});
  gridjit_names* names = nullptr;
  return grid.to_vector<double>().at(7) == 7 &&
         engine.function(name + "(x) + 2", {"x"})(0.0) == 2 &&
         gridjit_result_names("1 +", nullptr, &names) == GRIDJIT_ERROR_SYNTAX &&
         *gridjit_error_message() != '\0';
}

}  // namespace

int main() try {
  // Freed memory is overwritten, so a use of what the exit has destroyed shows.
  ::mallopt(M_PERTURB, 0xA5);
  std::atexit([] {
    if (!works("tanh")) std::_Exit(3);
  });
  return works("sin") ? 0 : 1;
} catch (...) {
  return 2;
}
