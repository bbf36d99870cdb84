// Places numbers along a line, and chooses round ones to label.
#pragma once

#include <string>
#include <vector>

namespace gridjit::console {

struct Tick {
  double share = 0;
  std::string label;
  long double value = 0;
};

/// Its ends are long doubles, so that their difference neither overflows nor vanishes.
struct Scale {
  long double low = 0;
  long double high = 0;
  bool is_logarithmic = false;
  bool is_whole = false;  ///< Only whole numbers deserve a label.

  /// 0 at `low` and 1 at `high`, or a half if those are equal.
  [[nodiscard]] double share(long double value) const;
  /// In rising order, with at most about `steps` between them.
  [[nodiscard]] std::vector<Tick> ticks(int steps) const;
  /// Moves its ends out to round numbers, and returns ticks that begin and end there.
  std::vector<Tick> round_out(int steps);
  /// With enough digits to tell apart a hundredth of the scale.
  [[nodiscard]] std::string label(long double value) const;
};

}  // namespace gridjit::console
