// Keywords are told apart by identity, as the literals of `gj.eval(f, math="fast")` are the same
// objects at every call. That is sound since they are held, and of types that cannot change.
#include "kept_options.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "numpy.hpp"

namespace gridjit::python {
namespace {

struct KeptOptions {
  std::vector<std::pair<nb::object, nb::object>> keywords;
  nb::object options;

  [[nodiscard]] bool are_of(const nb::dict& given) const {
    if (!options.is_valid() || keywords.size() != given.size()) return false;
    Py_ssize_t position = 0;
    return std::ranges::all_of(keywords, [&](const auto& kept) {
      PyObject* name = nullptr;
      PyObject* value = nullptr;
      PyDict_Next(given.ptr(), &position, &name, &value);
      return kept.first.ptr() == name && kept.second.ptr() == value;
    });
  }
};

bool is_immutable(nb::handle value) {
  return value.is_none() || PyUnicode_CheckExact(value.ptr()) || PyLong_CheckExact(value.ptr()) ||
         PyType_CheckExact(value.ptr()) || is_numpy_dtype(value);
}

/// The GIL guards them. They are never destroyed, since Python may be gone by then.
std::array<KeptOptions, 8>& recent() {
  static auto* const all = new std::array<KeptOptions, 8>;
  return *all;
}

}  // namespace

nb::object recent_options(const nb::dict& given) {
  for (const KeptOptions& kept : recent()) {
    if (kept.are_of(given)) return kept.options;
  }
  return {};
}

nb::object kept_options(const nb::dict& given) {
  static std::size_t oldest = 0;
  if (nb::object known = recent_options(given)) return known;
  // A copy, since another thread may run meanwhile and change the dict.
  const auto own = nb::steal<nb::dict>(PyDict_Copy(given.ptr()));
  if (!own.is_valid()) throw nb::python_error();
  // Not by a static's initialiser, whose lock would be held while the import lets go of the GIL.
  static nb::handle parse;
  if (!parse.is_valid())
    parse = nb::object(nb::module_::import_("gridjit._options").attr("parse")).release();
  nb::object options = parse(own);
  KeptOptions made{{}, options};
  for (const auto [name, value] : own) {
    if (!is_immutable(value)) return options;
    made.keywords.emplace_back(nb::borrow(name), nb::borrow(value));
  }
  std::swap(recent()[oldest++ % recent().size()], made);
  return options;
}

}  // namespace gridjit::python
