// Calls a stage's function on rows of a tile, in pieces where a whole block would leave an array.
#pragma once

#include <memory_resource>
#include <vector>

#include "engine/backends/cpu/schedule.hpp"

namespace gridjit::cpu {

/// The runs along a stage's first loop of rows.
struct Slab {
  std::pmr::vector<Operand> inputs;
  std::pmr::vector<Operand> outputs;
  std::pmr::vector<const std::byte*> origins;  ///< By borrowed input: the box's first point.
  std::int64_t length = 0;
  std::int64_t rows = 0;
};

class SlabRunner {
 public:
  SlabRunner(const Schedule& schedule, std::byte* scratch, std::pmr::memory_resource* arena);

  void run(const Compute& compute);

  Slab slab;

 private:
  /// Points `begin` to `end - 1` of `rows` rows from `row`.
  struct Part {
    std::int64_t row;
    std::int64_t rows;
    std::int64_t begin;
    std::int64_t end;
    bool is_one_row = false;  ///< Then its "rows" follow each other within that one.
  };

  /// Integers pass as the bits of doubles.
  struct Total {
    double value;
    double error;
    double latest;  ///< What the function has just written.
  };

  void take_latest();
  void sum_long_row(std::int64_t row, std::int64_t piece);
  void sum();
  void compute_safely(Part part, Writing writing);
  [[nodiscard]] bool is_safe(const Part& part, std::int64_t row, Writing writing) const;
  void compute_row_in_pieces(Part part, Writing writing);
  void call(const Part& part, Writing writing, bool pads = false);

  const Schedule& schedule_;
  std::byte* scratch_;
  const Compute* compute_ = nullptr;
  std::pmr::vector<Operand> inputs_;
  std::pmr::vector<Operand> outputs_;
  std::pmr::vector<Total> totals_;
  bool has_totals_ = false;
};

}  // namespace gridjit::cpu
