// Runs other processes, without a shell.
#pragma once

#include <cstddef>
#include <functional>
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

/// The same for a program on the path.
Outcome run_program(const std::string& program, std::vector<std::string> arguments,
                    std::vector<std::string> settings = {});

/// A fork of this process that does `work`, and exits with 0 if that returns true.
class Child {
 public:
  explicit Child(const std::function<bool()>& work);
  /// As Outcome::status.
  [[nodiscard]] int wait() const;

 private:
  int process_;
};

std::size_t count_files(const std::string& folder);
std::string read_file(const std::string& path);
void write_file(const std::string& path, const std::string& contents);

}  // namespace support
