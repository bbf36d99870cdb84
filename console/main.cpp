// The gridjit program, and its commands `eval` and `show`.
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <deque>
#include <new>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "bindings.hpp"
#include "command_line.hpp"
#include "failure.hpp"
#include "figures/figure.hpp"
#include "figures/option_arrays.hpp"
#include "files/input_file.hpp"
#include "files/paths.hpp"
#include "files/save.hpp"
#include "interactive/interpreter.hpp"
#include "job.hpp"
#include "pictures/picture.hpp"
#include "pictures/plane.hpp"
#include "reports.hpp"
#include "summary.hpp"

namespace gridjit::console {
namespace {

struct RequestedJob : Job {
  RequestedJob(const Engine& engine, const Request& request)
      : Job(job_with_bindings(engine, request.formula, request.bindings)) {
    options = request.options;
    std::vector<Output> outs;
    for (const std::string& argument : request.starts) {
      const Result& start = starts.emplace_back(read_start(argument));
      outs.push_back({start.name, start.array.view()});
    }
    options.out = outs;
  }

  std::vector<Result> starts;  ///< Owns what `options.out` refers to.
};

/// Reads name=file. Nothing if it does not start with the name of a result.
std::optional<Delivery> read_named_delivery(const std::string& argument,
                                            const std::vector<std::string>& results) {
  const std::string prefix = argument.substr(0, argument.find('='));
  const auto named = std::ranges::find(results, prefix);
  if (prefix == argument || prefix.empty() || named == results.end()) return std::nullopt;
  return Delivery{argument.substr(prefix.size() + 1),
                  {static_cast<std::size_t>(named - results.begin())}};
}

/// Reads [name=]file.
Delivery read_delivery(const std::string& argument, const std::vector<std::string>& results) {
  if (const std::optional<Delivery> named = read_named_delivery(argument, results)) return *named;
  if (const FileFormat& format = file_format_of(argument);
      results.size() > 1 && !format.holds_several) {
    refuse(
        "the results are {}, so say which goes to a file, as in -o {}=file{}, or save all as .npz",
        fmt::join(results, ", "), results[0], format.extension);
  }
  Delivery delivery{argument, std::vector<std::size_t>(results.size())};
  std::iota(delivery.results.begin(), delivery.results.end(), 0);
  return delivery;
}

/// Reads [name=]file of a figure. Without a name, it takes the results that vary over a grid.
Delivery read_figure_delivery(const std::string& argument, const std::vector<std::string>& names,
                              const std::vector<Outline>& results) {
  if (const std::optional<Delivery> named = read_named_delivery(argument, names)) return *named;
  Delivery delivery{argument, {}};
  for (std::size_t r = 0; r < results.size(); ++r) {
    if (!shown_dimensions(results[r]).empty()) delivery.results.push_back(r);
  }
  // That is a lone vector, or is refused.
  if (delivery.results.empty()) delivery.results.push_back(0);
  return delivery;
}

std::vector<Subject> subjects_of(const Delivery& delivery, Evaluation& evaluation, const Job& job) {
  std::vector<Subject> subjects;
  for (const std::size_t r : delivery.results) {
    subjects.emplace_back(evaluation.outlines()[r], job, bare_expression_of(job),
                          [&evaluation, r](const Box& box) { return evaluation.field(r, box); });
  }
  return subjects;
}

void require_own_path(const std::string& figure, const std::vector<Delivery>& others) {
  for (const Delivery& other : others) {
    if (place_of(other.path) == place_of(figure))
      refuse("the output {} is given twice", in_quotes(figure));
  }
}

struct Finished {
  Device device;
  std::string text{};
  std::FILE* stream = stdout;
};

std::string picture_if_asked(const Field& field, const Request& request) {
  return request.plot ? draw(field, terminal_of(STDOUT_FILENO)) : "";
}

std::string printed_form(const Field& field, const Job& job, const Request& request,
                         bool is_one_of_several) {
  const Array& array = field.array;
  const bool is_list = array.shape().empty() ||
                       (array.shape().size() == 1 && job.axes.empty() && array.size() <= 64);
  const std::string picture = picture_if_asked(field, request);
  return fmt::format(
      "{}{}\n{}", is_one_of_several ? field.name + " = " : "",
      is_list ? format_values(array) : summarise(array, field.device, picture.empty()), picture);
}

Finished compute_to_print(const Engine& engine, const Job& job, const Request& request) {
  const std::vector<Field> fields = compute(engine, job);
  Finished finished{fields.front().device};
  for (const Field& field : fields)
    finished.text += printed_form(field, job, request, fields.size() > 1);
  return finished;
}

Finished compute_to_files(const Engine& engine, const Job& job, const Request& request) {
  Evaluation evaluation(engine, job);
  std::vector<std::string> names;
  for (const Outline& result : evaluation.outlines()) names.push_back(result.name);
  std::vector<Delivery> deliveries;
  for (const std::string& argument : request.outputs)
    deliveries.push_back(read_delivery(argument, names));
  const FigureSettings settings(request.figure_options, [&](const auto& sources) {
    return read_for_option(engine, job, sources);
  });
  std::deque<Figure> figures;
  std::vector<Delivery> with_figures = deliveries;
  for (const std::string& argument : request.figures) {
    const Delivery delivery = read_figure_delivery(argument, names, evaluation.outlines());
    figures.emplace_back(delivery.path, subjects_of(delivery, evaluation, job), settings);
    require_own_path(delivery.path, with_figures);
    with_figures.push_back(delivery);
  }
  std::vector<bool> is_saved(names.size());
  for (const Delivery& delivery : with_figures) {
    for (const std::size_t result : delivery.results) is_saved[result] = true;
  }
  std::string text;
  const InterruptScope scope;
  save(evaluation, deliveries, [&] {
    for (std::size_t r = 0; r < names.size(); ++r) {
      const Outline& result = evaluation.outlines()[r];
      if (!is_saved[r]) {
        text += printed_form(evaluation.field(r, Box::whole(result.shape())), job, request, true);
      } else if (request.plot && !shown_dimensions(result).empty()) {
        text += picture_if_asked(evaluation.field(r, shown_box(result)), request);
      }
    }
    for (Figure& figure : figures) figure.draw();
  });
  for (Figure& figure : figures) figure.commit();
  // What is printed must not become part of a table.
  const bool has_table = std::ranges::count(deliveries, kStandardOutput, &Delivery::path) > 0;
  return {evaluation.device(), text, has_table ? stderr : stdout};
}

void evaluate(const Engine& engine, const Request& request) {
  const RequestedJob job(engine, request);
  const auto start = std::chrono::steady_clock::now();
  const Finished finished = request.outputs.empty() && request.figures.empty()
                                ? compute_to_print(engine, job, request)
                                : compute_to_files(engine, job, request);
  require_inputs_unchanged();
  if (request.verbose) {
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    const Statistics statistics = engine.statistics();
    fmt::print(stderr, "ran on {} in {:.1f} ms; kernels compiled: {}, from the disk cache: {}\n",
               finished.device.name(), time.count(), statistics.compiled, statistics.from_disk);
  }
  fmt::print(finished.stream, "{}", finished.text);
}

void show(const Engine& engine, const Request& request) {
  fmt::print("{}", RequestedJob(engine, request).show(engine, request.listing, request.arch));
}

void serve(const Request& request) try {
  const Engine engine;
  switch (request.command) {
    case Request::Command::Eval: evaluate(engine, request); break;
    case Request::Command::Show: show(engine, request); break;
    case Request::Command::Info: print_info(engine); break;
    case Request::Command::Functions: print_functions(); break;
    case Request::Command::CacheClear: engine.clear_cache(); [[fallthrough]];
    case Request::Command::CacheUsage: print_cache(engine); break;
  }
} catch (...) {
  require_inputs_unchanged();  // That is then the cause, whatever the changed bytes led to.
  throw;
}

int report(const char* message, int status) {
  std::fprintf(stderr, "gridjit: %s\n", message);
  return status;
}

}  // namespace
}  // namespace gridjit::console

int main(int argc, char** argv) {
  namespace console = gridjit::console;
  std::signal(SIGXFSZ, SIG_IGN);  // So that a file size limit gets a message, like a full disk.
  try {
    if (argc < 2) return console::run_console();
    if (const auto request = console::read_command_line({argv + 1, argv + argc}))
      console::serve(*request);
    if (std::fflush(stdout) != 0) console::fail_on_file("write", "the standard output", errno);
    return 0;
  } catch (const gridjit::Error& error) {
    // A shell ends a loop or a script only if the program dies of the signal.
    if (error.kind() == gridjit::ErrorKind::Cancelled) std::raise(SIGINT);
    return console::report(error.what(), console::exit_status(error));
  } catch (const std::bad_alloc&) {
    return console::report("there is not enough memory", console::kFailedJob);
  } catch (const std::exception& error) {
    return console::report(error.what(), console::kFailedJob);
  }
}
