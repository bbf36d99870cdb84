#include "interactive/program_text.hpp"

#include <fmt/core.h>

#include "interactive/characters.hpp"

namespace gridjit::console {

void ProgramText::reserve_names(const Definition& definition) {
  for (const Word& word : definition.words) {
    if (word.role == Word::Role::None) continue;
    typed_.insert(word.key());
    const bool is_free = word.role == Word::Role::Read || word.role == Word::Role::Reduced;
    if (is_free && !word.is_linked) taken_.insert(word.key());
  }
}

std::string ProgramText::new_key(const std::string& wish) {
  if (taken_.insert(wish).second) return wish;
  const std::string name = Definition::name_in(wish);
  for (std::size_t number = typed_names_.size() + 1;; ++number) {
    std::string key = fmt::format("{}_{}{}", name, number, wish.substr(name.size()));
    if (typed_.contains(key) || !taken_.insert(key).second) continue;
    typed_names_.emplace(Definition::name_in(key), name);
    return key;
  }
}

void ProgramText::append(std::string_view text, const Definition& definition, Stretch stretch) {
  origins_.push_back({text_.size(),
                      text_.size() + text.size(),
                      {definition.entry, definition.words[stretch.begin].begin,
                       definition.words[stretch.end - 1].end()},
                      definition.keys.empty() ? "" : Definition::name_in(definition.keys.front())});
  text_ += text;
}

std::string ProgramText::with_typed_names(std::string_view cause) const {
  std::string typed;
  for (std::size_t at = 0; at < cause.size();) {
    std::size_t end = at;
    while (character_at(cause, end).continues_name()) end += character_at(cause, end).bytes;
    const std::string_view word =
        cause.substr(at, std::max(end - at, character_at(cause, at).bytes));
    const auto found = typed_names_.find(word);
    typed += found == typed_names_.end() ? word : found->second;
    at += word.size();
  }
  return typed;
}

void ProgramText::blame(const Error& error) const {
  const std::string cause = with_typed_names(error.cause());
  const std::optional<SourceSpan>& span = error.span();
  if (!span) throw Error(error.kind(), cause);
  const auto first = std::ranges::upper_bound(origins_, span->offset, {}, &Origin::end);
  if (first == origins_.end()) throw Error(error.kind(), cause);
  Place place = first->place;
  for (auto next = first; next != origins_.end() && next->begin < span->offset + span->length;
       ++next) {
    if (next->place.entry == place.entry) place.end = std::max(place.end, next->place.end);
  }
  throw PlacedError(error.kind(), cause, place, first->owner);
}

}  // namespace gridjit::console
