#include "interactive/statement.hpp"

#include <algorithm>
#include <span>

#include <gridjit/engine.hpp>

#include "bindings.hpp"

namespace gridjit::console {
namespace {

bool is_assigning(const Token& token) {
  return token.text == "=" ||
         (token.text.size() == 2 && token.text[1] == '=' && token.text.find_first_of("+-*/") == 0);
}

/// Whether the comma at `t` is followed by another statement, as it may be after a definition.
bool ends_definition(std::span<const Token> tokens, std::size_t first, std::size_t t) {
  const bool is_decimal = t + 1 < tokens.size() && tokens[t + 1].kind == Token::Kind::Number;
  return !is_decimal && std::ranges::any_of(tokens.subspan(first, t - first), is_assigning);
}

/// Whether the words before '=' are names with commas between them.
bool lists_names(std::span<const Word> words) {
  for (std::size_t w = 0; w < words.size(); ++w) {
    if (w % 2 == 0 ? words[w].kind != Token::Kind::Name : words[w].text != ",") return false;
  }
  return words.size() % 2 == 1;
}

void mark_names(Statement& statement) {
  std::vector<Word>& words = statement.words;
  for (std::size_t w = 0; w < words.size(); ++w) {
    if (words[w].kind != Token::Kind::Name) continue;
    words[w].role = Word::Role::Read;
    if (w + 1 == words.size()) break;
    words[w].is_called = words[w + 1].text == "(";
    words[w].is_subscripted = words[w + 1].text == "[";
    if (!words[w].is_subscripted) continue;
    for (std::size_t inner = statement.past_bracket(w + 1); --inner > w;)
      words[inner].is_in_subscript = true;
  }
}

void mark_uses(std::span<Word> words, std::string_view name, Word::Role role) {
  for (Word& word : words) {
    if (word.role == Word::Role::Read && !word.is_called && word.text == name) word.role = role;
  }
}

/// Inner reductions end first, so their names are marked first.
void mark_reduced(std::vector<Word>& words) {
  for (std::size_t w = 0; w < words.size(); ++w) {
    if (words[w].text != "for") continue;
    const int depth = words[w].depth;
    std::size_t term = w;
    while (term > 0 && words[term - 1].depth >= depth) --term;
    for (std::size_t n = w + 1; n < words.size() && words[n].depth >= depth; ++n) {
      if (words[n].depth != depth || words[n].role != Word::Role::Read) continue;
      const bool has_range = n + 1 < words.size() && words[n + 1].text == "in";
      words[n].role = has_range || words[n].is_called ? Word::Role::Hidden : Word::Role::Reduced;
      mark_uses(std::span(words).subspan(term, w - term), words[n].text, words[n].role);
    }
  }
}

void mark_head(Statement& statement) {
  std::vector<Word>& words = statement.words;
  if (words[0].text == "repeat") {
    statement.form = Statement::Form::Loop;
    for (std::size_t w = 1; w < words.size(); ++w) {
      if (words[w].text == "=") mark_uses(words, words[w - 1].text, Word::Role::Defined);
    }
    return;
  }
  const auto sign =
      static_cast<std::size_t>(std::ranges::find_if(words, is_assigning) - words.begin());
  if (sign == words.size() || words[sign].depth > 0 || words[0].kind != Token::Kind::Name) return;
  const std::span<Word> head = std::span(words).first(sign);
  if (words[0].is_subscripted) {
    statement.form = Statement::Form::Assignment;
  } else if (words[0].is_called) {
    statement.form = Statement::Form::Function;
    for (const Word& parameter : head.subspan(1))
      mark_uses(words, parameter.text, Word::Role::Hidden);
  } else if (lists_names(head) && words[sign].text == "=") {
    statement.form = Statement::Form::Value;
    for (std::size_t w = 0; w < sign; w += 2) words[w].role = Word::Role::Defined;
  } else {
    return;
  }
  words[0].role = Word::Role::Defined;
  statement.body = sign + 1;
}

Statement make_statement(const SharedEntry& entry, std::span<const Token> tokens) {
  Statement statement{entry};
  for (const Token& token : tokens) statement.words.push_back({token});
  mark_names(statement);
  mark_reduced(statement.words);
  mark_head(statement);
  return statement;
}

}  // namespace

std::vector<std::string> Statement::targets() const {
  std::vector<std::string> keys;
  for (const Word& word : words) {
    if (word.role == Word::Role::Defined && std::ranges::count(keys, word.key()) == 0)
      keys.push_back(word.key());
  }
  return keys;
}

bool Statement::defines_axis() const {
  if (form != Form::Value || body == words.size()) return false;
  if (words[body].is_called && !words[body].is_linked && is_axis_kind(words[body].text))
    return true;
  const auto has = [&](std::string_view symbol) {
    return std::ranges::any_of(
        words, [&](const Word& word) { return word.depth == 0 && word.text == symbol; });
  };
  return has("..") || (has(":") && !has("?"));
}

std::size_t Statement::past_bracket(std::size_t opening) const {
  std::size_t w = opening + 1;
  while (w < words.size() && words[w].depth > words[opening].depth) ++w;
  return std::min(w + 1, words.size());
}

std::vector<std::size_t> Statement::arguments_of(std::size_t name) const {
  std::vector<std::size_t> starts{name + 2};
  for (std::size_t w = name + 2, end = past_bracket(name + 1); w < end; ++w) {
    if (words[w].depth == words[name].depth + 1 && words[w].text == ",") starts.push_back(w + 1);
  }
  return starts;
}

Statement Statement::part(Stretch stretch) const {
  const auto some = std::span(words).subspan(stretch.begin, stretch.end - stretch.begin);
  return {entry, {some.begin(), some.end()}};
}

std::string_view Statement::text() const {
  const Place whole = place();
  return std::string_view(entry->text).substr(whole.begin, whole.end - whole.begin);
}

std::vector<Statement> find_statements(const SharedEntry& entry, std::size_t offset) {
  const std::vector<Token> tokens = find_tokens(entry->text, offset);
  std::vector<Statement> statements;
  std::size_t first = 0;
  const auto end_at = [&](std::size_t end) {
    if (end > first)
      statements.push_back(make_statement(entry, std::span(tokens).subspan(first, end - first)));
    first = end;
  };
  for (std::size_t t = 0; t < tokens.size(); ++t) {
    const Token& token = tokens[t];
    if (token.depth != 0 || token.kind == Token::Kind::Closing) continue;
    if (t > first && token.starts_line && !joins_lines(tokens[t - 1], token)) end_at(t);
    if (t > first && tokens[t - 1].text == "}") end_at(t);
    if (token.text == ";" || (token.text == "," && ends_definition(tokens, first, t))) {
      end_at(t);
      ++first;
    }
  }
  end_at(tokens.size());
  return statements;
}

void check_syntax(const Statement& statement) {
  // A text that only defines a function has no result, which the library would refuse.
  constexpr std::string_view kResult = "0;";
  try {
    static_cast<void>(result_names(std::string(kResult).append(statement.text())));
  } catch (const Error& error) {
    const std::optional<SourceSpan>& span = error.span();
    if (!span || span->offset < kResult.size()) throw;
    const std::size_t begin = statement.place().begin + span->offset - kResult.size();
    throw PlacedError(error.kind(), std::string(error.cause()),
                      {statement.entry, begin, begin + span->length});
  }
}

}  // namespace gridjit::console
