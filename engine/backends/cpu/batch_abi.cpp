#include "engine/backends/cpu/batch_abi.hpp"

#include <bit>
#include <memory>

#include "runtime/float_mode.hpp"

namespace gridjit::cpu {

struct BatchShield {
  const void* arguments;
  const void* results;
  std::size_t pitch;
  SinglesFunction* singles;
  runtime::HeldExceptions held{};
};

void call_blocks(const void* arguments, const void* results, std::size_t pitch, std::size_t end,
                 BlocksFunction* blocks, SinglesFunction* singles) {
  BatchShield shield{arguments, results, pitch, singles};
  blocks(arguments, results, pitch, end, &shield);
}

void raise_for_lanes(BatchShield* shield, std::size_t first, std::uint64_t lanes) {
  const bool has_raised = shield->held.release() != 0;
  for (; has_raised && lanes != 0; lanes &= lanes - 1) {
    const std::size_t point = first + static_cast<std::size_t>(std::countr_zero(lanes));
    shield->singles(shield->arguments, shield->results, shield->pitch, point + 1, point);
  }
  std::destroy_at(&shield->held);
  std::construct_at(&shield->held);
}

}  // namespace gridjit::cpu
