#include "engine/backends/cpu/slab_runner.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "engine/backends/cpu/folding.hpp"
#include "runtime/host_memory.hpp"

namespace gridjit::cpu {
namespace {

using Delivery = Compute::Delivery;

/// A lane adds at most so many terms in a row, and then so many rows, without compensation.
constexpr std::int64_t kSummedBlocks = 32;
constexpr std::int64_t kSummedRows = 16;

/// Whether some point of each row starts a cache line.
bool reaches_lines(const Operand& output, std::size_t point_bytes) {
  const auto bits = reinterpret_cast<std::uintptr_t>(output.data) |
                    static_cast<std::uintptr_t>(output.row_stride);
  return bits % std::gcd(point_bytes, runtime::kCacheLine) == 0;
}

}  // namespace

SlabRunner::SlabRunner(const Schedule& schedule, std::byte* scratch,
                       std::pmr::memory_resource* arena)
    : slab{std::pmr::vector<Operand>(arena), std::pmr::vector<Operand>(arena),
           std::pmr::vector<const std::byte*>(arena)},
      schedule_(schedule),
      scratch_(scratch),
      inputs_(arena),
      outputs_(arena),
      totals_(arena) {}

void SlabRunner::run(const Compute& compute) {
  compute_ = &compute;
  const Part all{0, slab.rows, 0, slab.length};
  if (compute.delivery == Delivery::Summed) {
    sum();
  } else if (compute.delivery == Delivery::Tables) {
    compute_safely(all, Writing::Blocks);
  } else {
    const bool streams =
        compute.delivery == Delivery::Streaming && slab.length >= 2 * schedule_.lanes &&
        reaches_lines(slab.outputs[0], static_cast<std::size_t>(compute.output_bytes[0]));
    compute_safely(all, streams ? Writing::Streaming : Writing::Exact);
  }
}

void SlabRunner::sum() {
  const std::int64_t joined = slab.outputs[0].row_stride == 0 ? slab.rows : 1;
  const std::int64_t longest = kSummedBlocks * schedule_.lanes;
  for (std::int64_t first = 0; first < slab.rows; first += joined) {
    totals_.assign(slab.outputs.size(), {});
    has_totals_ = false;
    for (std::int64_t row = first; row < first + joined; row += kSummedRows) {
      const std::int64_t rows = std::min(kSummedRows, first + joined - row);
      if (slab.length <= longest) {
        compute_safely({row, rows, 0, slab.length}, Writing::Sums);
        continue;
      }
      for (std::int64_t each = row; each < row + rows; ++each) sum_long_row(each, longest);
    }
    for (std::size_t i = 0; i < totals_.size(); ++i) {
      Total& total = totals_[i];
      add_errors(&total.value, &total.error, 1);
      std::memcpy(slab.outputs[i].data + first * slab.outputs[i].row_stride, &total.value,
                  sizeof total.value);
    }
  }
}

/// Its pieces pass as the rows of one call, so memory is read in order and with few pauses.
void SlabRunner::sum_long_row(std::int64_t row, std::int64_t piece) {
  std::int64_t begin = 0;
  while (const std::int64_t pieces = std::min(kSummedRows, (slab.length - begin) / piece)) {
    call({row, pieces, begin, begin + piece, true}, Writing::Sums);
    begin += pieces * piece;
  }
  if (begin < slab.length) compute_safely({row, 1, begin, slab.length}, Writing::Sums);
}

/// A block may read beside its run, as long as that lies between elements of the same array.
bool SlabRunner::is_safe(const Part& part, std::int64_t row, Writing writing) const {
  const std::int64_t spare = schedule_.lanes - 1;
  const bool streams = writing == Writing::Streaming;
  if (streams && compute_->needs_true_lanes) return false;
  const std::int64_t first = part.begin - (streams ? spare : 0);
  const std::int64_t last =
      streams ? part.end - 1 + spare : part.begin + ((part.end - part.begin - 1) | spare);
  for (std::size_t i = 0; i < compute_->borrowed.size(); ++i) {
    const Borrowed& borrowed = compute_->borrowed[i];
    const Operand& input = slab.inputs[borrowed.input];
    const std::int64_t start = input.data - slab.origins[i] + row * input.row_stride;
    const std::int64_t element = compute_->input_bytes[borrowed.input];
    if (start + first * element < borrowed.lowest || start + last * element > borrowed.highest)
      return false;
  }
  return true;
}

/// Addresses are linear in the row, so all rows between two safe ones are safe, and take one call.
void SlabRunner::compute_safely(Part part, Writing writing) {
  const std::int64_t end = part.row + part.rows;
  while (part.row < end) {
    if (is_safe(part, part.row, writing)) {
      part.rows = end - part.row;
      while (part.rows > 1 && !is_safe(part, part.row + part.rows - 1, writing)) --part.rows;
      call(part, writing);
    } else {
      part.rows = 1;
      compute_row_in_pieces(part, writing);
    }
    part.row += part.rows;
  }
}

void SlabRunner::compute_row_in_pieces(Part part, Writing writing) {
  const Writing at_edge = writing == Writing::Streaming ? Writing::Exact : writing;
  if (writing == Writing::Streaming) {
    const Operand& output = slab.outputs[0];
    auto address = reinterpret_cast<std::uintptr_t>(output.data + part.row * output.row_stride);
    for (; address % runtime::kCacheLine != 0;
         address += static_cast<std::size_t>(compute_->output_bytes[0]))
      ++part.begin;
    if (part.begin > 0) call({part.row, 1, 0, part.begin}, at_edge, true);
  }
  const std::int64_t tail = part.end - ((part.end - part.begin) & (schedule_.lanes - 1));
  if (tail > part.begin) call({part.row, 1, part.begin, tail}, writing);
  if (tail < part.end) call({part.row, 1, tail, part.end}, at_edge, true);
}

/// If it `pads`, the part is shorter than a block, and its inputs are copied.
void SlabRunner::call(const Part& part, Writing writing, bool pads) {
  const Compute& compute = *compute_;
  inputs_ = slab.inputs;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    inputs_[i].data += part.row * inputs_[i].row_stride + part.begin * compute.input_bytes[i];
    if (part.is_one_row) inputs_[i].row_stride = (part.end - part.begin) * compute.input_bytes[i];
  }
  for (std::size_t i = 0; pads && i < compute.borrowed.size(); ++i) {
    const auto [input, buffer, lowest, highest] = compute.borrowed[i];
    std::memcpy(scratch_ + buffer, inputs_[input].data,
                static_cast<std::size_t>((part.end - part.begin) * compute.input_bytes[input]));
    inputs_[input].data = scratch_ + buffer;
  }
  outputs_ = slab.outputs;
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    Operand& output = outputs_[i];
    if (writing == Writing::Sums) {
      output = {reinterpret_cast<std::byte*>(&totals_[i].latest)};
    } else {
      output.data += part.row * output.row_stride + part.begin * compute.output_bytes[i];
    }
  }
  compute.function(inputs_.data(), outputs_.data(), part.end - part.begin, part.rows, writing);
  if (writing == Writing::Sums) take_latest();
}

void SlabRunner::take_latest() {
  if (!std::exchange(has_totals_, true)) {
    for (Total& total : totals_) total.value = total.latest;
    return;
  }
  for (const step::Sink& sink : schedule_.step->sinks) {
    const auto terms = [&](double Total::* member) {
      return Terms{reinterpret_cast<std::byte*>(&(totals_[sink.first].*member)),
                   reinterpret_cast<std::byte*>(&(totals_[sink.last()].*member))};
    };
    add_terms(sink.fold(), terms(&Total::value), terms(&Total::latest), 1,
              &totals_[sink.first].error);
  }
}

}  // namespace gridjit::cpu
