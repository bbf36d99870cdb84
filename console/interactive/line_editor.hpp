// Reads lines from a terminal, with libedit's editing, history and completion.
#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <histedit.h>

#include "interactive/completion.hpp"

namespace gridjit::console {

class LineEditor {
 public:
  using Completer = std::function<Completions(std::string_view line)>;

  explicit LineEditor(Completer completer);
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;

  /// Nothing at Ctrl-D. At Ctrl-C within an InterruptScope, it throws an error of the kind
  /// Cancelled.
  std::optional<std::string> read(std::string prompt);
  void remember(const std::string& line);

 private:
  static LineEditor& owner_of(EditLine* editor);
  bool wait_for_key();
  int read_key(wchar_t& key);
  unsigned char complete();

  Completer completer_;
  std::FILE* screen_;
  std::unique_ptr<History, decltype(&history_end)> history_{history_init(), history_end};
  std::unique_ptr<EditLine, decltype(&el_end)> editor_;
  std::string prompt_;
  std::string latest_;
  bool keeps_file_ = true;
};

}  // namespace gridjit::console
