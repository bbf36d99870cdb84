// Random programs, each as text and as a tree that is evaluated as written, without gridjit.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "canvas.hpp"

namespace support {

/// In single precision, what depends on an axis or an array is rounded.
struct Term {
  using Names = std::map<std::string, double>;

  std::string text;
  int tightness = 0;  ///< Of its outermost operator. Brackets are written only where needed.
  bool is_data = false;
  std::function<double(Names&)> value;
};

struct ProgramKind {
  bool is_single = false;
  /// Whether it keeps to operations whose bits the language promises. Otherwise it is made of
  /// functions that round, in ways that do not magnify their errors.
  bool is_exact = true;
};

/// A program starts by naming this many random numbers r0, r1 and so on, which its value expects
/// among the names.
inline constexpr int kDraws = 2;

/// It uses the scalars `a` and `b`, and the names in `data`.
Term random_program(Random& random, ProgramKind kind, std::vector<std::string> data);

}  // namespace support
