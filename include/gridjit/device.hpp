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

  /// `auto`: the device of the arrays given; with none, the one that suits the work.
  Device() = default;
  /// From "auto", "cpu", "cuda" or "cuda:N". Plain "cuda" is `cuda()`.
  Device(std::string_view name);
  Device(const char* name) : Device(std::string_view(name)) {}
  Device(const std::string& name) : Device(std::string_view(name)) {}

  static Device cpu() { return {Kind::Cpu, 0}; }
  /// Whichever GPU is current on the thread that uses it, as after cudaSetDevice; else the first.
  static Device cuda() { return {Kind::Cuda, 0, true}; }
  static Device cuda(int index) { return {Kind::Cuda, index}; }

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] int index() const { return is_current_ ? current_index() : index_; }
  [[nodiscard]] bool is_cuda() const { return kind_ == Kind::Cuda; }
  /// Whether it names a device with memory of its own, and so neither the CPU nor `auto`.
  [[nodiscard]] bool is_accelerator() const { return kind_ > Kind::Cpu; }
  /// The same, but it stays this GPU when another becomes current. An array's device is resolved.
  [[nodiscard]] Device resolved() const { return {kind_, index()}; }
  /// "auto", "cpu" or "cuda:N".
  [[nodiscard]] std::string name() const;

  friend bool operator==(const Device& a, const Device& b) {
    return a.kind_ == b.kind_ && a.index() == b.index();
  }

 private:
  Device(Kind kind, int index, bool is_current = false)
      : kind_(kind), is_current_(is_current), index_(index) {}
  static int current_index();

  Kind kind_ = Kind::Auto;
  bool is_current_ = false;
  int index_ = 0;
};

}  // namespace gridjit
