#include "engine/api/function.hpp"

#include <cstring>

#include "engine/api/refuse.hpp"
#include "engine/backends/cpu/module.hpp"
#include "engine/run/footprint.hpp"
#include "runtime/float_mode.hpp"

namespace gridjit {
namespace {

/// The doubles of one column of a batch.
class BatchColumn {
 public:
  BatchColumn(const void* columns, std::size_t pitch, std::size_t which, std::size_t count)
      : count_(static_cast<std::int64_t>(count)) {
    std::memcpy(&head_, static_cast<const std::byte*>(columns) + which * pitch, sizeof head_);
  }

  [[nodiscard]] bool overlaps_itself() const {
    return count_ > 1 && std::abs(head_.byte_stride) < kSize;
  }
  [[nodiscard]] bool coincides_with(const BatchColumn& other) const {
    return head_.address == other.head_.address && head_.byte_stride == other.head_.byte_stride;
  }

  [[nodiscard]] bool overlaps(cpu::ByteRange range) const {
    const std::int64_t step = std::abs(head_.byte_stride);
    const std::uintptr_t lowest = span().begin;
    const auto begin = static_cast<std::int64_t>(range.begin - lowest);
    // The first element that ends after the range begins.
    const std::int64_t first = begin < kSize ? 0 : step == 0 ? count_ : (begin - kSize) / step + 1;
    return first < count_ && first * step < static_cast<std::int64_t>(range.end - lowest);
  }

  /// It is exact, so columns may interleave in any way.
  [[nodiscard]] bool overlaps(const BatchColumn& other) const {
    if (!overlaps(other.span())) return false;
    // With equal strides, if any two elements meet, then so does one at an end.
    if (head_.byte_stride == other.head_.byte_stride)
      return overlaps(other.element(0)) || overlaps(other.element(count_ - 1));
    for (std::int64_t i = 0; i < count_; ++i) {
      if (overlaps(other.element(i))) return true;
    }
    return false;
  }

  /// Whether it may be the place of a result of the same points.
  [[nodiscard]] bool allows(const BatchColumn& result) const {
    return count_ == 1 || coincides_with(result) || !overlaps(result);
  }

 private:
  static constexpr std::int64_t kSize = sizeof(double);

  [[nodiscard]] cpu::ByteRange element(std::int64_t i) const {
    const std::uintptr_t begin = head_.address + static_cast<std::uintptr_t>(i * head_.byte_stride);
    return {begin, begin + kSize};
  }
  [[nodiscard]] cpu::ByteRange span() const {
    const bool rises = head_.byte_stride >= 0;
    return {element(rises ? 0 : count_ - 1).begin, element(rises ? count_ - 1 : 0).end};
  }

  cpu::ColumnHead head_{};
  std::int64_t count_;
};

cpu::ByteRange range_of_bytes(const void* first, std::size_t size) {
  return {reinterpret_cast<std::uintptr_t>(first), reinterpret_cast<std::uintptr_t>(first) + size};
}

}  // namespace

void detail::refuse_component(unsigned index) {
  api::refuse("component {} does not lie inside its structure, so it has no stride", index);
}

Function::Parts::Parts(step::Point lowered, const std::vector<Variable>& variables,
                       std::vector<Table> kept, std::shared_ptr<const api::Formula> formula,
                       const backends::Toolchain& toolchain)
    : point(std::move(lowered)),
      owner_of_natives(std::move(formula)),
      tables(std::move(kept)),
      // The interpreter has no address to call, so its engines get machine code. The best target
      // has FMA if any has, and with it the interpreter's bits.
      target(toolchain.cpu_target != nullptr ? *toolchain.cpu_target : runtime::best_cpu_target()),
      modules(toolchain.modules) {
  for (const auto& [name, address] : variables) {
    if (address == nullptr) api::refuse("the variable {} has no address", api::in_quotes(name));
    words.push_back(address);
    fixed.push_back(range_of_bytes(address, sizeof *address));
  }
  table_addresses.reserve(tables.size());
  for (const Table& table : tables) {
    words.push_back(static_cast<const void*>(&table_addresses.emplace_back(table.array().data())));
    const run::Footprint memory = run::Footprint::of(table.array().view());
    fixed.push_back(range_of_bytes(memory.begin(), memory.size()));
  }
  module = cpu::compile_point(point, words, target, *toolchain.modules);
}

Function::Function(std::shared_ptr<const Parts> parts)
    : parts_(std::move(parts)),
      of_columns_(&parts_->of_columns),
      of_arrays_(reinterpret_cast<ArrayPointer>(parts_->module->function(cpu::kOfArrays))),
      of_scalars_(parts_->point.step.sinks.size() == 1
                      ? reinterpret_cast<ErasedPointer>(parts_->module->function(cpu::kOfScalars))
                      : nullptr),
      parameters_(parts_->point.parameters()),
      results_(parts_->point.step.sinks.size()),
      scalar_parameters_(results_ == 1 ? parameters_ : SIZE_MAX) {}

void Function::compile_batch() const {
  if (of_columns_->load(std::memory_order_acquire) != nullptr) return;
  const std::lock_guard lock(parts_->compiling);
  if (parts_->batch_module != nullptr) return;
  const runtime::DefaultFloatMode mode;
  std::shared_ptr<runtime::ModuleCache> modules = parts_->modules.lock();
  if (modules == nullptr)
    modules = std::make_shared<runtime::ModuleCache>(EngineOptions{.disk_cache_bytes = 0});
  std::shared_ptr<const runtime::CpuModule> module =
      cpu::compile_batch(parts_->point, parts_->words, parts_->fixed,
                         parts_->module->function(results_ == 1 ? cpu::kOfScalars : cpu::kOfArrays),
                         parts_->target, *modules);
  const auto code = reinterpret_cast<BatchPointer>(module->function(cpu::kOfColumns));
  parts_->batch_module = std::move(module);
  parts_->of_columns.store(code, std::memory_order_release);
}

void Function::check_lengths(const Batch& batch) const {
  const auto each_length = [&](const auto& visit) {
    const auto visit_all = [&](auto columns) {
      for (const auto& column : columns) {
        if (column.size() != Column<double>::kUnknownSize) visit(column.size());
      }
    };
    visit_all(std::span(static_cast<const Column<const double>*>(batch.arguments), parameters_));
    visit_all(std::span(static_cast<const Column<double>*>(batch.results), results_));
  };
  if (batch.kind == Count::Inferred && batch.count == Column<double>::kUnknownSize)
    api::refuse("no column of the batch has a length; give the count first");
  if (batch.count > PTRDIFF_MAX) api::refuse("the count of points is negative");
  if (batch.kind == Count::Bare) return;
  each_length([&](std::size_t length) {
    if (batch.kind == Count::Given && length < batch.count)
      api::refuse("the batch has {} points, but one of its columns has only {}", batch.count,
                  length);
    if (batch.kind == Count::Inferred && length != batch.count)
      api::refuse(
          "one column of the batch has {} elements, but another has {}; to take the first "
          "few of each, give the count first",
          length, batch.count);
  });
}

void Function::check_and_run(Batch batch) const {
  check_lengths(batch);
  const auto [arguments, results, pitch, count, kind] = batch;
  for (std::size_t r = 0; count > 0 && r < results_; ++r) {
    const BatchColumn result(results, pitch, r, count);
    if (result.overlaps_itself())
      api::refuse("the points of result {} share memory; its stride counts bytes", r);
    for (std::size_t other = 0; other < r; ++other) {
      if (result.overlaps(BatchColumn(results, pitch, other, count)))
        api::refuse("results {} and {} share memory", other, r);
    }
    for (std::size_t a = 0; a < parameters_; ++a) {
      if (!BatchColumn(arguments, pitch, a, count).allows(result))
        api::refuse("result {} would overwrite argument {} of another point", r, a);
    }
    for (std::size_t f = 0; count > 1 && f < parts_->fixed.size(); ++f) {
      if (!result.overlaps(parts_->fixed[f])) continue;
      api::refuse("result {} lies within {} that the function reads", r,
                  f < parts_->point.variables ? "a variable" : "a table");
    }
  }
  compile_batch();
  of_columns_->load(std::memory_order_acquire)(arguments, results, pitch, count, Count::Checked);
}

void Function::refuse_counts(std::size_t parameters, std::size_t results) const {
  if (parameters != parameters_) refuse_columns(parameters, results);
  api::refuse("the function has {} result{}, not {}; call it through values or array_pointer",
              results_, results_ == 1 ? "" : "s", results);
}

void Function::refuse_columns(std::size_t arguments, std::size_t results) const {
  if (arguments != parameters_)
    api::refuse("the function takes {} argument{}, not {}", parameters_,
                parameters_ == 1 ? "" : "s", arguments);
  api::refuse("the function has {} result{}, not {}; a batch needs a column for each", results_,
              results_ == 1 ? "" : "s", results);
}

}  // namespace gridjit
