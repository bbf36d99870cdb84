// An expression that is asked for, as a job that can be shown, timed or saved.
#pragma once

#include <cstdint>
#include <string>

#include "interactive/session.hpp"
#include "interactive/session_evaluator.hpp"

namespace gridjit::console {

struct Timing {
  double run = 0;     ///< In seconds.
  Statistics made{};  ///< The kernels that it took.
};

struct Answer {
  Field field;
  Timing timing{};
};

class Query {
 public:
  Query(const Session& session, const Statement& expression);

  /// Checks the job, and computes what it needs beforehand.
  [[nodiscard]] LinkedJob prepare();
  [[nodiscard]] Answer run();

 private:
  const Session& session_;
  Definition expression_;
  bool has_warned_ = false;
};

enum class Picture : std::uint8_t { Never, UnlessShort, Always };

/// A number or a short list prints alone, and an array as a summary. At a terminal, an array also
/// gets its times.
void display(const Session& session, const Statement& expression, Picture picture);

/// As in "compiled in 31 ms, ran in 1.2 ms".
std::string format_timing(const Timing& timing);

std::string format_duration(double seconds);

}  // namespace gridjit::console
