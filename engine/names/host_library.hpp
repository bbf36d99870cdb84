// What a host has added to the language.
#pragma once

#include <complex>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "engine/ir/native.hpp"
#include "engine/names/names.hpp"

namespace gridjit::names {

/// One text of functions.
struct HostText {
  frontend::Syntax syntax;
  Names names;
};

struct HostFormula {
  std::shared_ptr<const HostText> text;
  std::size_t statement;
};

struct HostInteger {
  std::uint64_t bits;
  bool is_signed;
};

struct HostDefinition {
  std::variant<double, std::complex<double>, HostInteger, HostFormula, ir::Native> meaning;
};

struct HostLibrary {
  using ByName = std::map<std::string, std::shared_ptr<const HostDefinition>, std::less<>>;

  std::uint64_t version = 0;  ///< No other contents have the same in this process.
  ByName constants{};
  ByName functions{};
};

}  // namespace gridjit::names
