// Tables with a row for each point: its coordinates, and then its values.
#pragma once

#include "files/format.hpp"

namespace gridjit::console {

extern const FileFormat kCsvFormat;

}  // namespace gridjit::console
