// Where a formula runs and where an array lives.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <gridjit/export.hpp>

namespace gridjit {

class GRIDJIT_API Device {
 public:
  enum class Kind : std::uint8_t { Auto, Cpu, Cuda };

  /// `auto`: the device of the arrays given; with none, a GPU if one is usable.
  Device() = default;
  /// From "auto", "cpu", "cuda" or "cuda:N".
  Device(std::string_view name);
  Device(const char* name) : Device(std::string_view(name)) {}
  Device(const std::string& name) : Device(std::string_view(name)) {}

  static Device cpu() { return {Kind::Cpu, 0}; }
  static Device cuda(int index = 0) { return {Kind::Cuda, index}; }

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] bool is_cuda() const { return kind_ == Kind::Cuda; }
  /// "auto", "cpu" or "cuda:N".
  [[nodiscard]] std::string name() const;

  friend bool operator==(const Device&, const Device&) = default;

 private:
  Device(Kind kind, int index) : kind_(kind), index_(index) {}

  Kind kind_ = Kind::Auto;
  int index_ = 0;
};

}  // namespace gridjit
