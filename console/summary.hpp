// Prints results for people.
#pragma once

#include <string>

#include <gridjit/array.hpp>

namespace gridjit::console {

/// Every element, in nested brackets, as the shortest text that reads back exactly.
std::string format_values(const Array& array);

/// The shape, type, range and mean of a dense array that was computed on `device`, and its values
/// if they are few.
std::string summarise(const Array& array, Device device, bool may_list_values);

}  // namespace gridjit::console
