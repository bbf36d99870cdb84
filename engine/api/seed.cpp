#include <unistd.h>

#include <gridjit/error.hpp>
#include <gridjit/options.hpp>

namespace gridjit {

// A generator of our own would give a forked child its parent's seeds.
std::uint64_t fresh_seed() {
  std::uint64_t seed = 0;
  if (getentropy(&seed, sizeof seed) != 0)
    throw Error(ErrorKind::Argument, "the operating system gives no random bytes; pass a seed");
  return seed;
}

}  // namespace gridjit
