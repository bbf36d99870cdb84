#include "files/formula_file.hpp"

#include "files/input_file.hpp"
#include "files/text.hpp"

namespace gridjit::console {

std::string read_formula_file(const std::string& path) {
  std::string text = decode_text(open_input(path).bytes, path);
  require_inputs_unchanged();
  return text;
}

}  // namespace gridjit::console
