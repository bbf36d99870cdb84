#include "capi/handles.hpp"

namespace gridjit::capi {
namespace {

using Setting = std::function<void(Options&)>;

template <class Member, class Value>
Setting setting(Member Options::* member, const Value& value) {
  return [=](Options& options) { options.*member = value; };
}

template <class Item, class Name>
void put(std::vector<Item>& items, Item item, const Name& name_of) {
  const auto found = std::ranges::find(items, std::invoke(name_of, item), name_of);
  if (found == items.end()) {
    items.push_back(std::move(item));
  } else {
    *found = std::move(item);
  }
}

template <class Make>
gridjit_status set_input(gridjit_arguments* arguments, const char* name, const Make& value) {
  return guarded([&] {
    const std::string own = text_of(name, "the name");
    put(opened(arguments).inputs, Input(own, value()), &Input::name);
    put(arguments->declared, own, std::identity{});
  });
}

}  // namespace

const gridjit_arguments& arguments_or_none(const gridjit_arguments* arguments) {
  static const auto* const none = new gridjit_arguments;
  return arguments == nullptr ? *none : opened(arguments);
}

}  // namespace gridjit::capi

using namespace gridjit;
using namespace gridjit::capi;

Options gridjit_arguments::options(Options base) const {
  if (!variables.empty()) refuse("only a function of one point reads variables; set a scalar");
  if (!tables.empty()) refuse("only a function of one point takes tables; set an array");
  for (const auto& [name, apply] : settings) apply(base);
  if (!outs.empty()) base.out = outs;
  return base;
}

FunctionOptions gridjit_arguments::function_options() const {
  const std::size_t usable =
      settings.count("precision") + settings.count("math") + settings.count("results");
  if (usable < settings.size() || !axes.empty() || !declared.empty() || !outs.empty())
    refuse("a function of one point takes only precision, math, results, variables and tables");
  Options all;
  for (const auto& [name, apply] : settings) apply(all);
  return {all.precision.value_or(Precision::Double), all.math, all.results, variables, tables};
}

gridjit_status gridjit_arguments_create(gridjit_arguments** arguments) {
  return create(arguments, [](OwnedBlock&) { return gridjit_arguments{}; });
}

gridjit_status gridjit_set_axis(gridjit_arguments* arguments, const char* name,
                                const gridjit_axis* axis) {
  return guarded([&] {
    put(opened(arguments).axes, {text_of(name, "the name"), opened(axis).axis}, &NamedAxis::name);
  });
}

gridjit_status gridjit_set_scalar(gridjit_arguments* arguments, const char* name, double value) {
  return set_input(arguments, name, [&] { return value; });
}

gridjit_status gridjit_set_integer(gridjit_arguments* arguments, const char* name, int64_t value) {
  return set_input(arguments, name, [&] { return value; });
}

gridjit_status gridjit_set_unsigned(gridjit_arguments* arguments, const char* name,
                                    uint64_t value) {
  return set_input(arguments, name, [&] { return value; });
}

gridjit_status gridjit_set_complex(gridjit_arguments* arguments, const char* name, double real,
                                   double imaginary) {
  return set_input(arguments, name, [&] { return std::complex(real, imaginary); });
}

gridjit_status gridjit_set_array(gridjit_arguments* arguments, const char* name,
                                 const gridjit_view* view) {
  return set_input(arguments, name, [&] { return view_of(view); });
}

gridjit_status gridjit_set_variable(gridjit_arguments* options, const char* name,
                                    const double* address) {
  return guarded([&] {
    put(opened(options).variables, {text_of(name, "the name"), address}, &Variable::name);
  });
}

gridjit_status gridjit_set_table(gridjit_arguments* options, const char* name,
                                 const gridjit_view* view) {
  return guarded([&] {
    put(opened(options).tables, Table(text_of(name, "the name"), view_of(view)), &Table::name);
  });
}

gridjit_status gridjit_set_table_in_place(gridjit_arguments* options, const char* name,
                                          const gridjit_view* view) {
  return guarded([&] {
    put(opened(options).tables, Table::in_place(text_of(name, "the name"), view_of(view)),
        &Table::name);
  });
}

gridjit_status gridjit_declare_input(gridjit_arguments* arguments, const char* name) {
  return guarded(
      [&] { put(opened(arguments).declared, text_of(name, "the name"), std::identity{}); });
}

gridjit_status gridjit_set_out(gridjit_arguments* arguments, const char* name,
                               const gridjit_view* view) {
  return guarded([&] {
    const std::string own = text_or_empty(name);
    if (view != nullptr) {
      put(opened(arguments).outs, {own, view_of(view)}, &Output::name);
    } else {
      std::erase_if(opened(arguments).outs, [&](const Output& out) { return out.name == own; });
    }
  });
}

gridjit_status gridjit_set_option(gridjit_arguments* arguments, const char* name,
                                  const char* value) {
  return guarded([&] {
    const std::string own = text_of(name, "the name");
    if (value == nullptr) {
      if (own != "stream") find_option(own);
      opened(arguments).settings.erase(own);
      return;
    }
    if (own == "stream") refuse("a stream is no text; call gridjit_set_stream");
    Setting apply = [own, text = std::string(value)](Options& to) { set_option(to, own, text); };
    Options trial;
    apply(trial);  // So that this call refuses a bad value, and not a later one.
    opened(arguments).settings.insert_or_assign(own, std::move(apply));
  });
}

gridjit_status gridjit_set_stream(gridjit_arguments* arguments, void* stream) {
  return guarded([&] { opened(arguments).settings["stream"] = setting(&Options::stream, stream); });
}

gridjit_status gridjit_set_should_stop(gridjit_arguments* arguments, int (*should_stop)(void*),
                                       void* data) {
  return guarded([&] {
    std::function<bool()> bound;
    if (should_stop != nullptr) bound = [=] { return should_stop(data) != 0; };
    opened(arguments).settings["should_stop"] = setting(&Options::should_stop, bound);
  });
}

gridjit_status gridjit_set_progress(gridjit_arguments* arguments, void (*progress)(void*, double),
                                    void* data) {
  return guarded([&] {
    std::function<void(double)> bound;
    if (progress != nullptr) bound = [=](double share) { progress(data, share); };
    opened(arguments).settings["progress"] = setting(&Options::progress, bound);
  });
}
