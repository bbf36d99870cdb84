#include "summary.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "job.hpp"

namespace gridjit::console {
namespace {

constexpr std::int64_t kMostListed = 64;

template <class T>
std::string format_number(T value) {
  // The sign of a NaN means nothing, and a truth value is 1 or 0.
  return std::isnan(value) ? "nan" : fmt::format("{}", +value);
}

/// As the language reads it.
template <Complex T>
std::string format_number(T value) {
  const std::string real = format_number(value.real());
  if (!std::isfinite(value.imag()))
    return fmt::format("complex({}, {})", real, format_number(value.imag()));
  return fmt::format("{}{:+}i", real, value.imag());
}

template <class T>
std::string format_nested(const std::vector<T>& values, std::size_t& next, const Shape& shape,
                          std::size_t depth) {
  if (depth == shape.size()) return format_number<T>(values[next++]);
  const std::string separator =
      depth + 1 == shape.size() ? ", " : ",\n" + std::string(depth + 1, ' ');
  std::string text = "[";
  for (std::int64_t i = 0; i < shape[depth]; ++i) {
    text += (i == 0 ? "" : separator) + format_nested(values, next, shape, depth + 1);
  }
  return text + "]";
}

/// `text` is about the `numbers` among `all` the values.
std::string noting_nans(const std::string& text, std::size_t numbers, std::size_t all) {
  if (numbers == 0) return "every value is NaN";
  return numbers == all ? text : fmt::format("{}, without {} NaN", text, all - numbers);
}

template <class T>
std::string format_statistics(std::span<const T> values) {
  T least = std::numeric_limits<T>::has_infinity ? std::numeric_limits<T>::infinity()
                                                 : std::numeric_limits<T>::max();
  T most = std::numeric_limits<T>::lowest();
  if constexpr (std::numeric_limits<T>::has_infinity) most = -least;
  long double sum = 0;
  std::size_t numbers = 0;
  for (const T value : values) {
    stop_if_interrupted();
    if (std::isnan(value)) continue;
    least = std::min(least, value);
    most = std::max(most, value);
    sum += static_cast<long double>(value);
    ++numbers;
  }
  const auto mean = static_cast<double>(sum / static_cast<long double>(numbers));
  const std::string text =
      fmt::format("min {}, max {}, mean {}", format_number(least), format_number(most),
                  std::isnan(mean) ? "nan" : fmt::format("{:.6g}", mean));
  return noting_nans(text, numbers, values.size());
}

template <Complex T>
std::string format_statistics(std::span<const T> values) {
  std::complex<long double> sum = 0;
  typename T::value_type largest = 0;
  std::size_t numbers = 0;
  for (const T value : values) {
    stop_if_interrupted();
    if (std::isnan(value.real()) || std::isnan(value.imag())) continue;
    largest = std::max(largest, std::abs(value));
    sum += value;
    ++numbers;
  }
  sum /= static_cast<long double>(numbers);
  const std::string text =
      fmt::format("max abs {}, mean {:.6g}{:+.6g}i", largest, sum.real(), sum.imag());
  return noting_nans(text, numbers, values.size());
}

}  // namespace

std::string format_values(const Array& array) {
  return visit_dtype(array.dtype(), [&]<class T>(T) {
    std::size_t next = 0;
    return format_nested(array.to_vector<T>(), next, array.shape(), 0);
  });
}

std::string summarise(const Array& array, Device device, bool may_list_values) {
  std::string text = fmt::format("{} array of shape ({}) on {}", dtype_name(array.dtype()),
                                 fmt::join(array.shape(), ", "), device.name());
  if (array.size() == 0) return text;
  const Array host = array.to_host();
  text += "\n" + visit_dtype(host.dtype(), [&]<class T>(T) {
            return format_statistics(std::span(static_cast<const T*>(host.data()),
                                               static_cast<std::size_t>(host.size())));
          });
  return may_list_values && host.size() <= kMostListed ? text + "\n" + format_values(host) : text;
}

}  // namespace gridjit::console
