// The formulas of the row point, each with its twin in C++.
#pragma once

#include <array>

struct PointFormula {
  const char* name;
  const char* text;  ///< In x, y and z, as gridjit and muparser both read it.
  double (*compiled)(double, double, double);
};

extern const std::array<PointFormula, 5> kPointFormulas;
