// Carries out lines, whether they are typed, piped or loaded.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "interactive/session.hpp"

namespace gridjit::console {

/// Gathers lines into entries.
class EntryReader {
 public:
  /// It gives a line without its end, or nothing once there are no more.
  using Source = std::function<std::optional<std::string>(bool is_continuation)>;

  /// Lines are numbered unless they are typed.
  EntryReader(Source source, std::string file, bool is_typed)
      : source_(std::move(source)), file_(std::move(file)), is_typed_(is_typed) {}

  /// Null at the end.
  SharedEntry next();

 private:
  Source source_;
  std::string file_;
  bool is_typed_;
  int lines_ = 0;
  std::optional<std::string> waiting_;
};

/// A command, or statements up to the first that fails.
void execute(Session& session, const SharedEntry& entry);

/// An array, a formula, or a script up to its first error.
void load_file(Session& session, const std::string& path);

}  // namespace gridjit::console
