// Engines, kernels and their options.
#include <sys/syscall.h>
#include <unistd.h>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "held.hpp"
#include "kept_options.hpp"
#include "keywords.hpp"
#include "plain_call.hpp"

namespace gridjit::python {
namespace {

using namespace nb::literals;
using Bound = std::optional<std::int64_t>;
using Stream = std::optional<std::uintptr_t>;

/// Python handles signals on its main thread alone. What a handler raises stays set.
bool has_signal_raised() {
  if (::syscall(SYS_gettid) != ::getpid()) return false;  // glibc 2.28 has no gettid().
  const nb::gil_scoped_acquire acquired;
  return PyErr_CheckSignals() != 0;
}

Axes axes_from(const nb::dict& named) {
  Axes axes;
  axes.reserve(named.size());
  for (const auto [key, axis] : named) axes.push_back({name_from(key), nb::cast<Axis>(axis)});
  return axes;
}

Options for_call(Options options, Outputs out, Stream stream) {
  options.out = std::move(out);
  if (stream) options.stream = reinterpret_cast<void*>(*stream);
  return options;
}

/// A result that went into `out` is None.
nb::dict by_name(const Results& results, nb::handle out) {
  nb::dict named;
  for (const auto& [name, array] : results) {
    const nb::str key(name.data(), name.size());
    const bool is_in_out =
        nb::isinstance<nb::dict>(out) ? nb::borrow<nb::dict>(out).contains(key) : !out.is_none();
    named[key] = is_in_out ? nb::none() : to_python(array);
  }
  return named;
}

/// The package has nothing to add to one result on the host, so that goes as it is.
nb::object delivered(const Results& results, nb::handle out) {
  if (results.size() != 1) return by_name(results, out);
  if (!out.is_none()) return nb::borrow(out);
  const Array& result = results.begin()->array;
  return result.device().is_accelerator() ? by_name(results, out) : to_python(result);
}

/// None if the call is not plain.
nb::object eval_plain(const Engine& engine, nb::handle formula, nb::handle axes, nb::handle values,
                      nb::handle out, nb::handle stream, const nb::dict& keywords) {
  std::string_view text;
  if (!stream.is_none() || !nb::try_cast(formula, text, false)) return nb::none();
  nb::object inputs = nb::borrow(values);
  const nb::object parsed = take_keywords(text, keywords, inputs);
  if (!parsed.is_valid()) return nb::none();
  const Options& given = *nb::inst_ptr<Options>(parsed);
  PlainCall call(axes, inputs, out);
  if (!call.is_plain()) return nb::none();
  const auto run = [&](const Options& options) {
    return delivered(
        without_gil([&] { return engine.eval_all(text, call.axes, call.inputs, options); }), out);
  };
  return out.is_none() ? run(given) : run(for_call(given, std::move(call.outputs), {}));
}

/// Likewise. The options `are_own` if the kernel was compiled with them.
nb::object run_plain(const Kernel& kernel, nb::handle axes, nb::handle values, nb::handle out,
                     const Options& given, bool are_own) {
  PlainCall call(axes, values, out);
  if (!call.is_plain()) return nb::none();
  const RunOptions changes{.axes = std::move(call.axes)};
  const auto run = [&](const Kernel& changed) {
    return delivered(without_gil([&] { return changed.eval_all(call.inputs, changes); }), out);
  };
  if (are_own && out.is_none()) return run(kernel);
  return run(kernel.with_options(for_call(given, std::move(call.outputs), {})));
}

/// Binds a method that takes the arguments of a call, but runs nothing.
template <auto kMethod>
auto inspect(const Engine& engine, std::string_view formula, const nb::dict& named,
             const nb::dict& values, const Options& options) {
  Loans loans;
  const Axes axes = axes_from(named);
  const Inputs inputs = loans.inputs_of(values);
  return without_gil([&] { return (engine.*kMethod)(formula, axes, inputs, options); });
}

void bind_options(nb::module_& module) {
  module.def("option_names", [] {
    std::vector<std::string_view> names;
    for (const OptionInfo& option : option_table()) names.push_back(option.name);
    return names;
  });
  module.def("kept_options", kept_options);
  nb::class_<Options>(module, "Options")
      .def("__init__",
           [](Options* options) {
             new (options) Options{.device = Device::cpu(), .should_stop = has_signal_raised};
           })
      .def("copy", [](const Options& options) { return options; })
      .def("set", set_option)
      .def_rw("results", &Options::results)
      .def_rw("aligned", &Options::aligned)
      .def("set_progress",
           [](Options& options, nb::handle callback) {
             options.progress = [held = hold(callback)](double share) {
               const nb::gil_scoped_acquire acquired;
               const nb::handle tell = held.get();
               tell(share);
             };
           })
      .def("set_region", [](Options& options, const std::vector<std::pair<Bound, Bound>>& slices) {
        for (const auto& [begin, end] : slices) options.region.emplace_back(begin, end);
      });
}

void bind_kernel(nb::module_& module) {
  nb::class_<Kernel>(module, "Kernel")
      .def_prop_ro("inputs", &Kernel::inputs)
      .def_prop_ro("results", &Kernel::results)
      .def("run_plain", run_plain, "axes"_a, "inputs"_a, "out"_a.none(), "options"_a, "are_own"_a)
      .def(
          "run",
          [](const Kernel& kernel, const nb::dict& axes, const nb::dict& values, nb::handle out,
             Stream stream, const Options& options) {
            Loans loans;
            const Inputs inputs = loans.inputs_of(values);
            const RunOptions changes{.axes = axes_from(axes)};
            const Kernel changed =
                kernel.with_options(for_call(options, loans.outputs_of(out), stream));
            return by_name(without_gil([&] { return changed.eval_all(inputs, changes); }), out);
          },
          "axes"_a, "inputs"_a, "out"_a.none(), "stream"_a.none(), "options"_a);
}

}  // namespace

void bind_engine(nb::module_& module) {
  bind_options(module);
  bind_kernel(module);
  module.def("result_names", [](std::string_view formula) { return result_names(formula); });
  nb::class_<Engine>(module, "Engine")
      .def(
          "__init__",
          [](Engine* engine, const nb::bytes& cache_dir, std::optional<std::uint64_t> disk_bytes,
             std::optional<std::size_t> entries, const std::string& cpu_target) {
            EngineOptions options{.cache_dir = cache_dir.c_str(), .cpu_target = cpu_target};
            options.disk_cache_bytes = disk_bytes.value_or(options.disk_cache_bytes);
            options.memory_cache_entries = entries.value_or(options.memory_cache_entries);
            new (engine) Engine(options);
          },
          "cache_dir"_a, "disk_cache_bytes"_a.none(), "memory_cache_entries"_a.none(),
          "cpu_target"_a)
      .def("with_definitions", &Engine::with_definitions)
      .def("eval_plain", eval_plain, nb::arg().none(), nb::arg().none(), nb::arg().none(),
           nb::arg().none(), nb::arg().none(), nb::arg())
      .def(
          "eval",
          [](const Engine& engine, std::string_view formula, const nb::dict& named,
             const nb::dict& values, nb::handle out, Stream stream, const Options& given) {
            Loans loans;
            const Axes axes = axes_from(named);
            const Inputs inputs = loans.inputs_of(values);
            const Options options = for_call(given, loans.outputs_of(out), stream);
            return by_name(
                without_gil([&] { return engine.eval_all(formula, axes, inputs, options); }), out);
          },
          "formula"_a, "axes"_a, "inputs"_a, "out"_a.none(), "stream"_a.none(), "options"_a)
      .def("compile",
           [](const Engine& engine, std::string_view formula, const nb::dict& named,
              const std::vector<std::string>& inputs, const Options& options) {
             const Axes axes = axes_from(named);
             return without_gil([&] { return engine.compile(formula, axes, inputs, options); });
           })
      .def("inputs_of",
           [](const Engine& engine, std::string_view formula, const nb::dict& named,
              const nb::dict& values) {
             const Axes axes = axes_from(named);
             std::vector<std::string> declared;
             for (const auto [key, value] : values) declared.push_back(name_from(key));
             return without_gil([&] { return engine.inputs_of(formula, axes, declared); });
           })
      .def("show",
           [](const Engine& engine, std::string_view name, std::string_view formula,
              const nb::dict& named, const nb::dict& values, const Options& options,
              std::string_view arch) {
             const Listing listing = parse_listing(name);
             Loans loans;
             const Axes axes = axes_from(named);
             const Inputs inputs = loans.inputs_of(values);
             return without_gil(
                 [&] { return engine.show(listing, formula, axes, inputs, options, arch); });
           })
      .def(
          "check",
          [](const Engine& engine, std::string_view formula, const nb::dict& named,
             const nb::dict& values, nb::handle out, const Options& given) {
            Loans loans;
            const Options options = for_call(given, loans.outputs_of(out), {});
            const std::optional<Error> error =
                inspect<&Engine::check>(engine, formula, named, values, options);
            return error ? to_python(*error) : nb::none();
          },
          "formula"_a, "axes"_a, "inputs"_a, "out"_a.none(), "options"_a)
      .def("describe", inspect<&Engine::describe>)
      .def("split", inspect<&Engine::split>)
      .def("statistics",
           [](const Engine& engine) {
             const Statistics counts = engine.statistics();
             return nb::make_tuple(counts.compiled, counts.from_disk, counts.resident);
           })
      .def("clear_cache", &Engine::clear_cache, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace gridjit::python
