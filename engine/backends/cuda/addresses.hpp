// The source that finds a point from its number, and stores its values.
#pragma once

#include <string>
#include <string_view>

#include "engine/backends/cuda/placement.hpp"
#include "engine/backends/cuda/source_writer.hpp"

namespace gridjit::cuda {

/// Splits the variable `number` into the indices of the loops along `indices`.
void write_indices(const Layout& layout, ir::IndexSet indices, std::string_view number,
                   SourceWriter& w, std::string_view outermost = "i");

/// Where the first output of a point goes, once its indices are variables.
std::string output_address(const step::Step& step, const Layout& layout);

/// Declares `Element` and `store`, for a step that stores.
std::string declare_stores(const step::Step& step, const Layout& layout);
/// Opens a loop of `c` over the outputs.
void open_output_loop(const step::Step& step, SourceWriter& w);
/// The bytes from a point's first output to output `c`.
std::string_view output_offset(const step::Step& step, const Layout& layout);
/// A statement that stores output `c` of the array `values`, for the point at `address`.
std::string store_output(const step::Step& step, const Layout& layout, std::string_view address,
                         std::string_view values);

}  // namespace gridjit::cuda
