// What :figure does once its line is read.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "figures/options.hpp"
#include "interactive/session.hpp"

namespace gridjit::console {

/// `parse` reads a formula in an option.
void save_figure(const Session& session, const std::string& path,
                 const std::vector<Statement>& expressions, const FigureOptions& options,
                 const std::function<Statement(std::string_view)>& parse);

}  // namespace gridjit::console
