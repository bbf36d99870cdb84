// Brings a file's bytes into memory.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace gridjit::console {

struct InputFile {
  std::string_view bytes;
  std::shared_ptr<void> owner;
};

/// Maps a regular file and reads anything else. "-" is the standard input. The bytes may be
/// changed, which does not change the file.
InputFile open_input(const std::string& path);

}  // namespace gridjit::console
