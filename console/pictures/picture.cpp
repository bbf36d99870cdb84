#include "pictures/picture.hpp"

#include "summary.hpp"

namespace gridjit::console {

std::string draw(const Field& field, const Terminal& /*terminal*/) {
  return summarise(field.array) + "\n";
}

}  // namespace gridjit::console
