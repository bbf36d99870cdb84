// What a host's file of C++17 does with a parser.
#pragma once

#include <gridjit/muparser.hpp>

std::size_t size_in_cpp17();
/// The parser has the variable x, and `both` as its operator &.
std::unique_ptr<gridjit::MuParser> make_in_cpp17(double* x, const char* formula);
std::vector<double> grid_in_cpp17(const gridjit::MuParser& parser, int count);
