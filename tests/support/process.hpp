// Runs the gridjit program, without a shell.
#pragma once

#include <string>
#include <vector>

namespace support {

struct Outcome {
  int status;  ///< Negative for the signal that ended it.
  std::string out;
  std::string err;
};

/// `settings` such as "NAME=value" are added to its environment.
Outcome run_gridjit(std::vector<std::string> arguments, std::vector<std::string> settings = {});

std::string read_file(const std::string& path);
void write_file(const std::string& path, const std::string& contents);

}  // namespace support
