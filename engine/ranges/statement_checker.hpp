// Refuses assignments that cannot be what their writer meant, given those before them.
//
// Each assignment writes a box of elements. A *dead store* is one whose whole box a later one
// overwrites before anything has read it, as in `v[i] = u[i]; v[N] = 0` with N forgotten and so an
// index. A *recurrence* reads, through a shift, elements that it writes itself and that no earlier
// assignment wrote, as in `c[0] = u[0]; c[i] = c[i-1] + u[i]`. All points of a statement read
// before any writes, so that would find what `out` happened to hold.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "engine/ranges/ranges.hpp"

namespace gridjit::ranges {

class StatementChecker {
 public:
  StatementChecker(const ir::Program& program, const Givens& givens, const Ranges& ranges)
      : program_(program), givens_(givens), ranges_(ranges) {}

  /// For each assignment in turn, once its ranges are found and before a region clips them.
  void add(const ir::Assignment& assignment, Box written);
  /// For an assignment that reaches beyond all that its array holds.
  void refuse_any_shifted_read(const ir::Assignment& assignment) const;

 private:
  struct Store {
    const ir::Assignment* assignment;
    Box box;
  };

  struct History {
    std::vector<Store> stores;
    std::size_t first_unread = 0;
    bool starts_from_out = false;  ///< As `+=` makes it, so that the out holds data.
  };

  void check_recurrence(const Store& store, const History& history) const;
  void check_part_of_input(const Store& first) const;
  void check_start_of_loop(const ir::Assignment& copy) const;
  [[nodiscard]] bool is_read_later(const Store& store) const;
  [[nodiscard]] bool overwrites(const Store& later, const Store& earlier) const;
  /// Its reads of its own array that have a shift, each as a use for each dimension.
  [[nodiscard]] std::vector<std::span<const ir::Use>> shifted_reads(
      const ir::Assignment& assignment) const;
  [[noreturn]] void refuse_recurrence(std::span<const ir::Use> read) const;

  const ir::Program& program_;
  const Givens& givens_;
  const Ranges& ranges_;
  std::map<std::size_t, History> histories_;  ///< By buffer.
};

}  // namespace gridjit::ranges
