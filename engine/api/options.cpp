// The one table of options that are written as text. The C API, Python, the shell and the console
// all take their names, their values and their complaints from it.
#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/ranges.h>

#include <gridjit/engine.hpp>

#include "engine/api/refuse.hpp"

namespace gridjit {
namespace {

constexpr auto kListingNames =
    std::to_array<std::string_view>({"plan", "cuda", "ptx", "resources", "llvm", "asm", "ir"});
static_assert(kListingNames.size() == static_cast<std::size_t>(Listing::Ir) + 1);

/// The text that is given for an option.
struct OptionValue {
  std::string_view name;
  std::span<const std::string_view> words;
  std::string_view text;

  [[noreturn]] void refuse(std::string_view rule) const {
    api::refuse("{} is {}, but {}", name, api::in_quotes(text), rule);
  }

  /// The words stand in the order of the enumerators.
  template <class Enum>
  [[nodiscard]] Enum choice() const {
    const auto found = std::ranges::find(words, text);
    if (found != words.end()) return static_cast<Enum>(found - words.begin());
    refuse(fmt::format("must be '{}' or '{}'", fmt::join(words.first(words.size() - 1), "', '"),
                       words.back()));
  }

  /// Decimal digits alone, so that -1 does not wrap round and 010 is ten.
  template <class Integer>
  [[nodiscard]] Integer count(std::string_view rule) const {
    Integer value = 0;
    const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || stop != text.end() || text.starts_with('-')) refuse(rule);
    return value;
  }

  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (std::size_t end = 0, at = 0; (at = text.find_first_not_of(", ", end)) < text.size();) {
      end = text.find_first_of(", ", at);
      all.emplace_back(text.substr(at, end - at));
    }
    return all;
  }
};

struct OptionTable {
  using Setter = void (*)(Options&, const OptionValue&);

  void add(OptionInfo row, Setter setter) {
    rows.push_back(std::move(row));
    setters.push_back(setter);
  }

  std::vector<OptionInfo> rows;
  std::vector<Setter> setters;
};

OptionTable make_option_table() {
  using Value = const OptionValue&;
  std::vector<std::string_view> dtypes{"auto"};
  for (int dtype = 0; dtype <= static_cast<int>(DType::Complex128); ++dtype)
    dtypes.push_back(dtype_name(static_cast<DType>(dtype)));
  OptionTable table;
  table.add({"results", "NAMES", "The locals or arrays to compute, as in a,b"},
            [](Options& to, Value value) { to.results = value.names(); });
  table.add({"region", "SLICES", "Compute only these points, as in 1:-1,2:"},
            [](Options& to, Value value) { to.region = parse_region(value.text); });
  table.add({"dtype", "TYPE",
             "Of the result: auto, float64, float32, complex128, int32, bool and so on", dtypes},
            [](Options& to, Value value) {
              to.dtype =
                  value.text == "auto" ? std::nullopt : std::optional(parse_dtype(value.text));
            });
  table.add({"order", "C|F", "The memory order of the result", {"C", "F"}},
            [](Options& to, Value value) { to.order = value.choice<Order>(); });
  table.add({"components",
             "first|last",
             "Where a vector result has its extra dimension",
             {"first", "last"}},
            [](Options& to, Value value) { to.components = value.choice<Components>(); });
  table.add({"precision",
             "WHICH",
             "Of the arithmetic: auto, double or single",
             {"double", "single", "auto"}},
            [](Options& to, Value value) {
              to.precision =
                  value.text == "auto" ? std::nullopt : std::optional(value.choice<Precision>());
            });
  table.add({"overflow",
             "error|wrap",
             "Whether integers may wrap round, as hashes need",
             {"error", "wrap"}},
            [](Options& to, Value value) { to.overflow = value.choice<Overflow>(); });
  table.add({"math", "precise|fast", "Fast may fuse, reassociate and factor", {"precise", "fast"}},
            [](Options& to, Value value) { to.math = value.choice<Math>(); });
  table.add({"seed", "N", "Of rand and randn; by default a fresh one"},
            [](Options& to, Value value) {
              to.seed = value.count<std::uint64_t>("a seed is a whole number from 0 to 2^64 - 1");
            });
  table.add({"device", "DEVICE", "auto, cpu, cuda or cuda:N", {"auto", "cpu", "cuda"}},
            [](Options& to, Value value) { to.device = value.text; });
  table.add({"threads", "N", "CPU threads; by default all"}, [](Options& to, Value value) {
    to.threads = value.count<int>("must be a positive whole number, or 0 for all");
  });
  table.add({"aligned", "NAMES", "The inputs that do lie along the last axes"},
            [](Options& to, Value value) { to.aligned = value.names(); });
  return table;
}

/// It is never destroyed, since a host's thread may still make a call while the process exits.
const OptionTable& the_option_table() {
  static const auto* const table = new OptionTable(make_option_table());
  return *table;
}

}  // namespace

std::span<const OptionInfo> option_table() { return the_option_table().rows; }

const OptionInfo& find_option(std::string_view name) {
  const std::span<const OptionInfo> rows = option_table();
  const auto found = std::ranges::find(rows, name, &OptionInfo::name);
  if (found != rows.end()) return *found;
  std::vector<std::string_view> names;
  for (const OptionInfo& row : rows) names.push_back(row.name);
  throw Error(ErrorKind::Argument,
              fmt::format("there is no option named {}; the options are {}", api::in_quotes(name),
                          fmt::join(names, ", ")),
              ErrorCode::UnknownOption, name);
}

void set_option(Options& options, std::string_view name, std::string_view value) {
  const OptionInfo& row = find_option(name);
  const OptionTable& table = the_option_table();
  try {
    table.setters[static_cast<std::size_t>(&row - table.rows.data())](options,
                                                                      {name, row.words, value});
  } catch (const Error& error) {
    throw Error(error.kind(), error.what(), ErrorCode::BadOptionValue, name);
  }
}

std::span<const std::string_view> listing_names() { return kListingNames; }

Listing parse_listing(std::string_view name) {
  return OptionValue{"the listing", kListingNames, name}.choice<Listing>();
}

}  // namespace gridjit
