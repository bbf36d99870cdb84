// An expression that is asked for, as a job that can be shown, timed or saved.
#pragma once

#include "interactive/composer.hpp"
#include "interactive/session.hpp"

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
  [[nodiscard]] Composition prepare();
  [[nodiscard]] Answer run();

 private:
  const Session& session_;
  Definition expression_;
  bool has_warned_ = false;
};

}  // namespace gridjit::console
