// Brings a file's bytes into memory.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "files/mapped_file.hpp"

namespace gridjit::console {

struct InputFile {
  std::string_view bytes;
  std::shared_ptr<void> owner;
};

/// Maps a regular file and reads anything else. "-" is the standard input. The bytes may be
/// changed, which does not change the file. Call `require_inputs_unchanged` before you hand on
/// anything that was made of them.
InputFile open_input(const std::string& path);

}  // namespace gridjit::console
