// The host's arrays that a function of one point reads.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include <gridjit/function.hpp>

#include "engine/ir/program.hpp"

namespace gridjit::api {

/// What a Function keeps: a dense copy of each table that is among `read` and is not in place.
std::vector<Table> tables_on_host(std::span<const Table> tables,
                                  const std::vector<std::string>& read);

/// A GPU faults on an element that is not aligned.
void require_aligned_strides(std::span<const Table> tables);

/// Does once what a grid does at each call: it refuses knots that are not sorted. Returns the
/// reductions that would check them.
std::set<std::size_t> check_tables(const ir::Program& program, std::span<const Table> tables,
                                   const frontend::Source& text);

}  // namespace gridjit::api
