#include "points.hpp"

#include <cmath>

const std::array<PointFormula, 5> kPointFormulas{{
    {"gauss", "exp(-(x^2+y^2+z^2))",
     [](double x, double y, double z) { return std::exp(-(x * x + y * y + z * z)); }},
    {"vortex", "sin(x)*cos(y)*cos(z)",
     [](double x, double y, double z) { return std::sin(x) * std::cos(y) * std::cos(z); }},
    {"rational", "(x*y + 2*z)/(1 + x^2) - y*z",
     [](double x, double y, double z) { return (x * y + 2 * z) / (1 + x * x) - y * z; }},
    {"piecewise", "z < -1 ? 0 : z < 1 ? (1 + tanh(4*z))*sqrt(x^2 + y^2) : log(z)*(x - 1)^2",
     [](double x, double y, double z) {
       if (z < -1) return 0.0;
       return z < 1 ? (1 + std::tanh(4 * z)) * std::sqrt(x * x + y * y)
                    : std::log(z) * (x - 1) * (x - 1);
     }},
    {"short", "x*y + z", [](double x, double y, double z) { return x * y + z; }},
}};
