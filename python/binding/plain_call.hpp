// A call whose operands the package need not convert: its axes, Python's own numbers, NumPy's
// float64, and NumPy's arrays of native types.
#pragma once

#include <gridjit/gridjit.hpp>

#include "binding.hpp"

namespace gridjit::python {

class PlainCall {
 public:
  /// `named_axes` and `values` are None or dicts, and `out` None or an array, if it is plain.
  PlainCall(nb::handle named_axes, nb::handle values, nb::handle out);

  [[nodiscard]] bool is_plain() const { return is_plain_; }

  Axes axes;
  Inputs inputs;
  Outputs outputs;

 private:
  bool add_axis(nb::handle key, nb::handle value);
  bool add_input(nb::handle key, nb::handle value);

  /// Another thread may take them out of the dict while the call runs.
  std::vector<nb::object> arrays_;
  bool is_plain_ = false;
};

}  // namespace gridjit::python
