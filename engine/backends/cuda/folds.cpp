#include "engine/backends/cuda/folds.hpp"

#include <array>

#include <fmt/format.h>

#include "engine/backends/cuda/expressions.hpp"

namespace gridjit::cuda {
namespace {

static_assert(ir::kLevel == 256, "LevelSum spells it out, with kLevelBelow");

// Each fold takes the term b into a. They mirror ir::Folding.
constexpr std::string_view kFolds = R"(
template <class A, class B, unsigned kValues> struct Term {
  static constexpr unsigned kWidth = kValues;
  A first;
  B second;
  __device__ void load(const char* from, long long stride) {
    first = *(const A*)from;
    if (kWidth == 2) second = *(const B*)(from + stride);
  }
  __device__ void store(char* to, long long stride) const {
    *(A*)to = first;
    if (kWidth == 2) *(B*)(to + stride) = second;
  }
};
template <class T> struct Sum : Term<T, T, 1> {
  __device__ void take(const Sum& b) { this->first += b.first; }
};
template <class T> struct Product : Term<T, T, 1> {
  __device__ void take(const Product& b) { this->first *= b.first; }
};
template <class T> struct Least : Term<T, T, 1> {
  __device__ void take(const Least& b) { if (b.first < this->first || b.first != b.first) *this = b; }
};
template <class T> struct Greatest : Term<T, T, 1> {
  __device__ void take(const Greatest& b) { if (b.first > this->first || b.first != b.first) *this = b; }
};
template <class T> struct ComplexProduct : Term<T, T, 2> {
  __device__ void take(const ComplexProduct& b) {
    const T x = this->first, y = this->second;
    this->first = x * b.first - y * b.second;
    this->second = x * b.second + y * b.first;
  }
};
template <class T> struct FirstLeast : Term<T, long long, 2> {
  __device__ void take(const FirstLeast& b) {
    const T x = this->first, y = b.first;
    if (x == y || (x != x && y != y) ? b.second < this->second : y < x || y != y) *this = b;
  }
};
template <class T> struct PairSum : Term<T, T, 2> {
  __device__ void take(const PairSum& b) {
    const T sum = this->first + b.first, taken = sum - this->first;
    const T lost = (this->second + b.second) + ((this->first - (sum - taken)) + (b.first - taken));
    this->first = sum + lost;
    this->second = lost - (this->first - sum);
  }
};
template <class T> struct LevelSum : Term<T, T, 2> {
  __device__ void take(const LevelSum& b) {
    const bool rises = this->second < b.second;
    const T gap = rises ? b.second - this->second : this->second - b.second;
    const T weight = gap == 256 ? 0x1.9755956ad4e9cp-370 : gap == 0 ? 1.0 : 0.0;
    this->first = (rises ? b.first : this->first) + (rises ? this->first : b.first) * weight;
    if (rises) this->second = b.second;
  }
};

// A thread's sum keeps what its rounding loses in `second`, by Knuth's two-sum.
template <class Fold> __device__ inline void add_term(Fold& total, const Fold& term) { total.take(term); }
__device__ inline void add_term(Sum<double>& total, const Sum<double>& term) {
  const double sum = total.first + term.first, taken = sum - total.first;
  total.second += (total.first - (sum - taken)) + (term.first - taken);
  total.first = sum;
}
template <class Fold> __device__ inline void add_error(Fold&) {}
__device__ inline void add_error(Sum<double>& total) {
  if (total.second != 0 && total.second - total.second == 0) total.first += total.second;
}

template <class Fold> __device__ inline void deliver(const Arguments& a, Fold total, char* to, long long stride) {
  if (a.accumulates) {
    Fold before{};
    before.load(to, stride);
    total.take(before);
  }
  total.store(to, stride);
}
)";

}  // namespace

std::string_view declare_folds() { return kFolds; }

std::string type_of_fold(step::Fold fold) {
  constexpr std::array kNames{"Sum",        "Product", "Least",   "Greatest", "ComplexProduct",
                              "FirstLeast", "PairSum", "LevelSum"};
  const bool wraps = fold.type == ir::Type::Int && fold.op <= ir::Fold::Product;
  return fmt::format("{}<{}>", kNames.at(static_cast<std::size_t>(fold.op)),
                     wraps ? "unsigned long long" : type_name(fold.type));
}

std::string identity_of(const step::Step& step, const step::Sink& sink) {
  std::string values;
  for (std::size_t i = 0; i < sink.width(); ++i) {
    const ir::Type type = step.graph[step.outputs[sink.first + i]].type;
    // The sum of negative zeros is negative.
    const bool is_sum = sink.fold().op == ir::Fold::Sum && ir::is_real(type);
    values += i == 0 ? "" : ", ";
    values += literal(
        {.type = type,
         .payload = is_sum ? ir::real_bits(type, -0.0) : ir::identity_of(sink.fold().op, type, i)});
  }
  return fmt::format("{}{{{{{}}}}}", type_of_fold(sink.fold()), values);
}

}  // namespace gridjit::cuda
