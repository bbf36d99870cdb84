// Writes one job: a line, after the definitions that it uses.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "interactive/composer.hpp"

namespace gridjit::console {

/// A definition has the value in any line that it has alone. So where its axes are not the line's,
/// its totals are computed beforehand, and its `coords` and `grad` are written out.
class JobBuilder {
 public:
  JobBuilder(const Workspace& workspace, Survey& survey, Composer& composer, Symbol root)
      : workspace_(workspace),
        survey_(survey),
        composer_(composer),
        root_(std::move(root)),
        grid_(survey.grid_of(*root_.definition)) {}

  /// Of the options it sets `results` alone.
  Composition build() &&;
  /// A job that holds the root but does not use it, so that it may leave `indices` free.
  Composition build_unused(const std::set<std::string>& indices) &&;

 private:
  /// How a definition stands in this job.
  struct Part {
    std::vector<const Definition*> uses{};
    std::vector<Total> totals{};  ///< Those that are computed beforehand.
    bool has_other_axes = false;
    bool is_written = false;
  };

  /// A function that takes the place of the call of `grad`, `div` or `curl` at the word `w`.
  struct StandIn {
    std::string text;
    const Definition* user;
    std::size_t w;
  };

  void collect(const Definition& definition, const Place& use);
  void collect_word(const Definition& user, std::size_t w, const Place& use);
  void refuse_doubtful_call(const Definition& user, const Word& word, const Definition& function,
                            const Place& use);
  void refuse_lost_subscripts(const Definition& user, const Word& word, const Definition& field);
  void refuse_moving_axis(const Definition& user, Stretch differentiated, const Word& variable);
  void refuse_lost_derivatives() const;
  void refuse_other_broadcast(const Definition& definition, const Place& use);

  void write_all();
  void write_stored(const Symbol& symbol, const Field& field);
  void write(const Definition& definition);
  void write_words(const Definition& definition);
  std::string spell(const Definition& user, std::size_t w);
  std::string spell_total(const Definition& user, const Total& total);
  const std::string& name_of(Symbol symbol);

  const Workspace& workspace_;
  Survey& survey_;
  Composer& composer_;
  Symbol root_;
  const Grid& grid_;
  Composition made_;
  std::map<const Definition*, Part> parts_;
  std::vector<const Definition*> collected_;  ///< In an order that does not depend on addresses.
  std::vector<Symbol> stored_;
  std::vector<std::pair<const Definition*, const Word*>> derivatives_;
  std::map<Symbol, std::string> names_;
  std::map<Symbol, std::string> stored_names_;
  std::vector<StandIn> stand_ins_;
  std::size_t draws_ = 0;
};

}  // namespace gridjit::console
