// The definitions that stand at present.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "interactive/definition.hpp"

namespace gridjit::console {

/// Definitions never change, so a copy is cheap, and serves to try one out.
class Workspace {
 public:
  /// In the order of their first definitions, which is also that of the axes.
  [[nodiscard]] const std::vector<std::string>& keys() const { return keys_; }
  /// Null if there is none.
  [[nodiscard]] SharedDefinition find(const std::string& key) const;
  /// What a word of `user` stands for. Null for an index or a built-in.
  [[nodiscard]] const Definition* meaning(const Definition& user, const Word& word) const;
  /// Whether `user` is `used`, or needs it by way of any others.
  [[nodiscard]] bool depends(const Definition& user, const Definition& used) const;
  /// How many calls of `rand` and `randn` have been defined.
  [[nodiscard]] std::size_t draws() const { return draws_; }

  /// Throws if that makes a cycle, and is of no use after that.
  void add(const SharedDefinition& definition);
  /// It returns whether there was such a key.
  bool remove(const std::string& key);

 private:
  struct Search;

  std::map<std::string, SharedDefinition> definitions_;
  std::vector<std::string> keys_;
  std::size_t draws_ = 0;
};

}  // namespace gridjit::console
