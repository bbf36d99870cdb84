// Turns the program's arguments into a request.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <gridjit/engine.hpp>

#include "figures/options.hpp"

namespace gridjit::console {

struct Request {
  enum class Command : std::uint8_t { Eval, Show, Info, Functions, CacheUsage, CacheClear };

  Command command = Command::Info;
  std::string formula;
  std::vector<std::string> bindings;
  Options options;
  std::vector<std::string> outputs;  ///< Each is [name=]file
  std::vector<std::string> starts;   ///< Each is [name=]@file.npy
  std::vector<std::string> figures;  ///< Each is [name=]file
  FigureOptions figure_options;
  bool plot = false;
  bool verbose = false;
  Listing listing = Listing::Plan;
  std::string arch;
};

/// `arguments` is not empty. Nothing if it has printed the help or the version.
std::optional<Request> read_command_line(const std::vector<std::string>& arguments);

}  // namespace gridjit::console
