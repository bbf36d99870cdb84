// Lays out a figure's panels, title, legend and notes on a page that just holds them.
#pragma once

#include <string>
#include <vector>

#include "figures/panel.hpp"

namespace gridjit::console {

/// The bytes of the file. `gauge` has the font.
std::string render_page(const Sheet& gauge, FigureFormat format, const std::string& title,
                        const std::vector<Panel>& panels);

}  // namespace gridjit::console
