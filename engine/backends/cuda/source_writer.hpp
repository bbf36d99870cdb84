// The text of CUDA source: its lines and its numbers.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "engine/ir/graph.hpp"

namespace gridjit::cuda {

/// Exact, and safe as an operand.
std::string real_literal(ir::Bits bits, bool single);

/// Collects indented lines of source.
class SourceWriter {
 public:
  template <class... Values>
  void line(fmt::format_string<Values...> pattern, Values&&... values) {
    const std::string content = fmt::format(pattern, std::forward<Values>(values)...);
    if (content.starts_with('}')) --depth_;
    if (!content.empty()) text_.append(2 * depth_, ' ').append(content);
    text_ += '\n';
    if (content.ends_with('{')) ++depth_;
  }

  void lines(const std::vector<std::string>& all) {
    for (const std::string& each : all) line("{}", each);
  }

  void open_lane_loop() {
    line("#pragma unroll");
    line("for (unsigned lane = 0; lane < kLanes; ++lane) {{");
  }
  void open_unrolled_loop(std::string_view variable, std::size_t count) {
    line("#pragma unroll");
    line("for (unsigned {0} = 0; {0} < {1}; ++{0}) {{", variable, count);
  }
  void close() { line("}}"); }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::size_t depth_ = 0;
};

}  // namespace gridjit::cuda
