#include "interactive/tree_writer.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "frontend/unicode.hpp"

namespace gridjit::console {

void SourceMap::blame(const Error& error) const {
  const auto as_typed = [&](std::string_view text) {
    std::string typed;
    for (std::uint32_t at = 0, end = 0; at < text.size(); at = end) {
      end = std::max(frontend::end_of_word(text, at), at + frontend::decode(text, at).bytes);
      const std::string_view word = text.substr(at, end - at);
      const auto found = typed_names.find(word);
      typed += found == typed_names.end() ? word : found->second;
    }
    return typed;
  };
  const Error typed(error.kind(), as_typed(error.cause()), error.code(), as_typed(error.subject()));
  const std::optional<SourceSpan>& at = error.span();
  if (!at) throw Error(typed);
  const auto origin = std::ranges::lower_bound(origins, at->offset, {},
                                               [](const Origin& some) { return some.span.end; });
  if (origin == origins.end()) throw Error(typed);
  Place place = origin->place;
  if (origin->is_copy) {
    place.span.begin += static_cast<std::uint32_t>(at->offset) - origin->span.begin;
    place.span.end =
        std::min(place.span.end, place.span.begin + static_cast<std::uint32_t>(at->length));
  }
  throw PlacedError(typed, place, origin->owner);
}

void TreeWriter::reserve_names(const Definition& definition) {
  for (const Use& use : definition.uses) {
    typed_.insert(use.key);
    const bool is_free = use.role == Use::Role::Read || use.role == Use::Role::Reduced;
    if (is_free && !use.is_linked) taken_.insert(use.key);
  }
}

std::string TreeWriter::new_key(const std::string& wish) {
  if (taken_.insert(wish).second) return wish;
  const std::string typed = name_in(wish);
  for (std::size_t suffix = map_.typed_names.size() + 1;; ++suffix) {
    std::string key = fmt::format("{}_{}{}", typed, suffix, wish.substr(typed.size()));
    if (typed_.contains(key) || !taken_.insert(key).second) continue;
    map_.typed_names.emplace(name_in(key), typed);
    return key;
  }
}

void TreeWriter::stand_for(const Definition& definition, Span span) {
  origin_ = {{}, definition.place_of(span), definition.owner(), false};
}

Span TreeWriter::add_text(std::string_view text, bool is_copy) {
  origin_.span = {static_cast<std::uint32_t>(text_.size()),
                  static_cast<std::uint32_t>(text_.size() + text.size())};
  origin_.is_copy = is_copy;
  text_.append(text).push_back('\n');
  return map_.origins.emplace_back(origin_).span;
}

ExprId TreeWriter::add(Expr expr) {
  expr.skipped_draws = std::exchange(skipped_draws_, 0);
  exprs_.push_back(std::move(expr));
  return next_id() - 1;
}

ExprId TreeWriter::add(ExprKind kind, std::string_view spelling, std::vector<ExprId> children) {
  const Span span = add_text(spelling);
  return add(Expr{.kind = kind, .span = span, .mark = span, .children = std::move(children)});
}

ExprId TreeWriter::number(std::int64_t value) {
  const ExprId id = add(ExprKind::Number, std::to_string(value));
  exprs_[id].literal.value = static_cast<double>(value);
  exprs_[id].literal.whole = value;
  return id;
}

ExprId TreeWriter::binary(frontend::Operator op, std::vector<ExprId> operands) {
  const ExprId id = add(ExprKind::Binary, "...", std::move(operands));
  exprs_[id].op = op;
  return id;
}

frontend::Statement& TreeWriter::end_statement(frontend::StatementKind kind, Span defined,
                                               ExprId first) {
  frontend::Statement& statement = statements_.emplace_back();
  statement.kind = kind;
  statement.name = defined;
  statement.first = first;
  statement.root = next_id() - 1;
  return statement;
}

std::pair<frontend::Syntax, SourceMap> TreeWriter::finish() && {
  return {frontend::Syntax{frontend::Source(text_), std::move(exprs_), std::move(statements_),
                           std::move(indices_)},
          std::move(map_)};
}

}  // namespace gridjit::console
