// Brings a file's bytes into memory, and notices if it is written while they are in use.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace gridjit::console {

struct InputFile {
  std::string_view bytes;
  std::shared_ptr<void> owner;
};

/// Maps a regular file and reads anything else. "-" is the standard input, and "~" the home folder.
/// The bytes may be changed, which does not change the file. Call `require_inputs_unchanged` before
/// you hand on anything that was made of them.
InputFile open_input(const std::string& path);

/// Fails if a file that is mapped, or has been since the last call, has changed meanwhile.
void require_inputs_unchanged();

}  // namespace gridjit::console
