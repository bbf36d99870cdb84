#include "command_line.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <CLI/CLI.hpp>

#include <gridjit/info.hpp>

#include "failure.hpp"
#include "files/formula_file.hpp"

namespace gridjit::console {
namespace {

using Words = std::vector<std::string>;
using Command = Request::Command;

constexpr const char* kBindingsHelp = R"(Bindings:
  x=-3..3:128              128 points from -3 to 3
  x,y,z=0..2pi:64          three such axes
  x='cells(0,1,64)'        also periodic(a,b,n), geomspace(a,b,n), range(n), axis(@x.npy)
  c=2pi                    a scalar input, which may be complex
  u=@u.npy                 an array input; so is w=[1,2,1]
  u=@file.npz:name         one array of an archive
  y=@data.csv:name         a column, by its name or number; with no suffix, all columns

Examples:
  gridjit eval 'exp(-(x^2+y^2+z^2))' x,y,z=-3..3:256 -o gauss.npy
  gridjit eval 'exp(-t/3)' t=0..10:200 --figure fit.pdf --points @data.csv:t,@data.csv:y)";

class CommandLine {
 public:
  CommandLine() {
    // The files and pictures of one run share its draw.
    request_.options.seed = fresh_seed();
    app_.footer("Without arguments, it opens the console.");
    app_.set_version_flag("--version", "gridjit " + version());
    CLI::App* eval =
        add_job("eval", "Evaluate a formula over a grid", "FORMULA [BINDING...]", Command::Eval);
    eval->add_option("-o,--output", request_.outputs,
                     "Save the results, or the one named, as .npy, .npz, .csv, .png, .vti or .vtr; "
                     "- is CSV on the standard output")
        ->type_name("[NAME=]FILE")
        ->allow_extra_args(false);
    eval->add_flag("--plot", request_.plot, "Draw each result in the terminal");
    eval->add_flag("--verbose", request_.verbose,
                   "Report the device, the time and what was compiled");
    add_figure_options(*eval);

    CLI::App* show = add_job(
        "show", "List the plan or the code of a formula",
        fmt::format("{} FORMULA [BINDING...]", fmt::join(listing_names(), "|")), Command::Show);
    show->add_option("--arch", request_.arch,
                     "A GPU such as sm_90, or a CPU target such as avx512");

    add_command(app_, "info", "Report devices, compilers and the cache", Command::Info);
    add_command(app_, "functions", "List the built-in functions", Command::Functions);
    CLI::App* cache = add_command(app_, "cache", "Report on the kernel cache", Command::CacheUsage);
    add_command(*cache, "clear", "Empty it", Command::CacheClear);
  }

  std::optional<Request> read(const Words& arguments) {
    Words flags = take_operands(arguments);
    std::ranges::reverse(flags);
    try {
      app_.parse(flags);
    } catch (const CLI::Success& done) {
      app_.exit(done);
      return std::nullopt;
    } catch (const CLI::ParseError& error) {
      refuse("{}; see gridjit --help", error.what());
    }
    if (!figure_option_.empty() && request_.figures.empty())
      refuse("--{} is an option of a figure, so it needs --figure FILE", figure_option_);
    if (request_.command == Command::Show) {
      request_.listing =
          parse_listing(next_operand("say what to show, as in: gridjit show plan FORMULA"));
    }
    if (request_.command == Command::Eval || request_.command == Command::Show) {
      request_.formula = formula_file_
                             ? read_formula_file(*formula_file_)
                             : next_operand("give a formula, or -f and a file that holds one");
    }
    request_.bindings = operands_;
    return request_;
  }

 private:
  CLI::App* add_command(CLI::App& parent, const char* name, const std::string& summary,
                        Command command) {
    return parent.add_subcommand(name, summary)->preparse_callback([this, command](std::size_t) {
      request_.command = command;
    });
  }

  CLI::App* add_job(const char* name, const std::string& summary, std::string_view operands,
                    Command command) {
    CLI::App* job = add_command(app_, name, summary, command);
    jobs_[name] = job;
    job->footer(fmt::format("Arguments: {}\n\n{}", operands, kBindingsHelp));
    job->add_option("-f,--file", formula_file_,
                    "Read the formula from a file; - is the standard input")
        ->type_name("FILE");
    job->add_option("--out", request_.starts,
                    "Start a result as a copy of this array, as boundary statements and += need")
        ->type_name("[NAME=]@FILE.npy")
        ->allow_extra_args(false);
    for (const OptionInfo& info : option_table()) {
      CLI::Option* option = job->add_option_function<std::string>(
          fmt::format("--{}", info.name),
          [this, &info](const std::string& value) {
            set_option(request_.options, info.name, value);
          },
          std::string(info.summary));
      option->type_name(std::string(info.value));
      if (info.value == "NAMES") option->join(',');
    }
    return job;
  }

  void add_figure_options(CLI::App& eval) {
    eval.add_option("--figure", request_.figures,
                    "Draw the results, or the one named, with axes, as .png, .svg or .pdf")
        ->type_name("[NAME=]FILE")
        ->allow_extra_args(false)
        ->group("Figures");
    for (const FigureOption& info : figure_options()) {
      const std::string name = fmt::format("--{}", info.name);
      const std::string summary(info.summary);
      const auto set = [this, &info](const std::string& value) {
        info.set(request_.figure_options, value);
        figure_option_ = info.name;
      };
      CLI::Option* option = info.value.empty()
                                ? eval.add_flag_callback(
                                      name, [set] { set(""); }, summary)
                                : eval.add_option_function<std::string>(name, set, summary);
      // Overlays keep the order in which they are given.
      option->type_name(std::string(info.value))->trigger_on_parse()->group("Figures");
    }
  }

  /// CLI11 would take a formula such as -a^2 for an option, and split one such as [a, b], so it
  /// sees the options alone.
  Words take_operands(const Words& arguments) {
    const auto job = jobs_.find(arguments.front());
    if (job == jobs_.end()) {
      const std::string& first = arguments.front();
      const bool is_known = std::ranges::any_of(
          app_.get_subcommands({}),
          [&](const CLI::App* command) { return command->get_name() == first; });
      if (is_known || first == "-h" || first == "--help" || first == "--version") return arguments;
      refuse(
          "unknown command {}; to evaluate a formula write gridjit eval FORMULA, or see gridjit "
          "--help",
          in_quotes(first));
    }
    Words flags{arguments.front()};
    for (auto word = arguments.begin() + 1; word != arguments.end(); ++word) {
      if (*word == "--") {
        operands_.insert(operands_.end(), word + 1, arguments.end());
        break;
      }
      const std::string name = word->starts_with("--") ? word->substr(0, word->find('=')) : *word;
      const CLI::Option* option =
          name.starts_with('-') ? job->second->get_option_no_throw(name) : nullptr;
      if (option == nullptr) {
        if (looks_like_option(name)) {
          refuse(
              "unknown option {}; see gridjit {} --help. Put -- before a formula that looks like "
              "one",
              in_quotes(name), job->first);
        }
        operands_.push_back(*word);
      } else if (name != *word || option->get_expected_min() == 0) {
        flags.push_back(*word);
      } else if (word + 1 == arguments.end() || (word + 1)->empty()) {
        refuse("{} needs a value", name);
      } else {
        flags.push_back(fmt::format("--{}={}", option->get_lnames().front(), *++word));
      }
    }
    return flags;
  }

  static bool looks_like_option(const std::string& word) {
    return word.size() > 3 && word.starts_with("--") &&
           std::ranges::all_of(word, [](char c) { return c == '-' || (c >= 'a' && c <= 'z'); });
  }

  std::string next_operand(std::string_view advice) {
    if (operands_.empty()) refuse("{}", advice);
    std::string first = operands_.front();
    operands_.erase(operands_.begin());
    return first;
  }

  CLI::App app_{"Compiles formulas to kernels, and runs them over grids on the CPU or a CUDA GPU.",
                "gridjit"};
  std::map<std::string, CLI::App*> jobs_;
  Words operands_;
  std::string_view figure_option_;  ///< The latest that was given.
  std::optional<std::string> formula_file_;
  Request request_;
};

}  // namespace

std::optional<Request> read_command_line(const std::vector<std::string>& arguments) {
  return CommandLine().read(arguments);
}

}  // namespace gridjit::console
