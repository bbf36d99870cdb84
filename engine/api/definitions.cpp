#include "engine/api/definitions.hpp"

#include <atomic>
#include <ranges>
#include <set>

#include "engine/api/formula.hpp"
#include "engine/api/refuse.hpp"
#include "engine/backends/cuda/identifier.hpp"
#include "frontend/lexical_context.hpp"
#include "frontend/parser.hpp"
#include "frontend/suggest.hpp"
#include "runtime/float_mode.hpp"

namespace gridjit {
namespace {

template <class Meaning>
std::shared_ptr<const names::HostDefinition> definition_of(Meaning meaning) {
  return std::make_shared<const names::HostDefinition>(names::HostDefinition{std::move(meaning)});
}

[[noreturn]] void refuse_free_name(const frontend::Source& source, frontend::Span name,
                                   const names::HostLibrary& library) {
  std::vector<std::string_view> known;
  for (const auto& [own, constant] : library.constants) known.push_back(own);
  const std::string hint = frontend::did_you_mean(source.text(name), known);
  source.fail(
      ErrorKind::Name, name,
      fmt::format("unknown name '{}'{}", source.excerpt(name),
                  hint.empty() ? "; make it a parameter, or add it as a constant first" : hint),
      ErrorCode::UnknownName, source.text(name));
}

/// A function may use no input, nor an index that it does not reduce. A local of a block may leave
/// that to a later statement, as in `{ t = j^2; sum(t for j in range(n)) }`.
void require_closed(const frontend::Syntax& syntax, const names::Names& names,
                    const names::HostLibrary& library) {
  const std::vector<frontend::LexicalContext> contexts = frontend::find_lexical_contexts(syntax);
  std::set<std::string_view> reduced_later;
  for (const frontend::Statement& statement : syntax.statements | std::views::reverse) {
    if (!statement.is_in_block) reduced_later.clear();
    for (frontend::ExprId id = statement.first; id <= statement.root; ++id) {
      const frontend::Expr& expr = syntax.exprs[id];
      const names::Binding::Kind kind = names.bindings[id].kind;
      const bool is_free = kind == names::Binding::Kind::Input ||
                           (kind == names::Binding::Kind::Index && !contexts[id].reducer &&
                            !reduced_later.contains(syntax.source.text(expr.mark)));
      if (is_free && expr.kind == frontend::ExprKind::Name)
        refuse_free_name(syntax.source, expr.mark, library);
    }
    for (frontend::ExprId id = statement.first; id <= statement.root; ++id) {
      if (syntax.exprs[id].kind == frontend::ExprKind::For)
        reduced_later.insert(syntax.source.text(syntax.exprs[id].mark));
    }
  }
}

names::HostText parse_functions(std::string_view text, const names::HostLibrary& library) {
  frontend::Syntax syntax = frontend::parse(text);
  for (const frontend::Statement& statement : syntax.statements) {
    if (statement.kind == frontend::StatementKind::Function || statement.is_in_block) continue;
    syntax.source.fail(
        ErrorKind::Syntax,
        statement.kind == frontend::StatementKind::Result ? syntax.exprs[statement.root].span
                                                          : statement.name,
        "only functions can be added as text, as in f(x) = 2*x; add a constant by its value");
  }
  names::Names names = names::resolve_names(syntax, {}, {}, library);
  require_closed(syntax, names, library);
  return {std::move(syntax), std::move(names)};
}

}  // namespace

Definitions::Definitions() : state_(std::make_shared<State>()) {}

Definitions::State& Definitions::changed() {
  static std::atomic<std::uint64_t> versions = 0;
  if (state_.use_count() > 1) state_ = std::make_shared<State>(*state_);
  state_->version = ++versions;
  return *state_;
}

Definitions& Definitions::add_integer(const std::string& name, std::uint64_t bits, bool is_signed) {
  api::check_name("a constant", name);
  changed().constants[name] = definition_of(names::HostInteger{bits, is_signed});
  return *this;
}

Definitions& Definitions::add_constant(const std::string& name, double value) {
  api::check_name("a constant", name);
  changed().constants[name] = definition_of(value);
  return *this;
}

Definitions& Definitions::add_constant(const std::string& name, std::complex<double> value) {
  api::check_name("a constant", name);
  changed().constants[name] = definition_of(value);
  return *this;
}

Definitions& Definitions::add_functions(std::string_view text) {
  const runtime::DefaultFloatMode mode;
  const auto parsed = std::make_shared<const names::HostText>(parse_functions(text, *state_));
  const frontend::Syntax& syntax = parsed->syntax;
  for (std::size_t s = 0; s < syntax.statements.size(); ++s) {
    if (syntax.statements[s].is_in_block) continue;
    changed().functions[std::string(syntax.source.text(syntax.statements[s].name))] =
        definition_of(names::HostFormula{parsed, s});
  }
  return *this;
}

Definitions& Definitions::add_native(const std::string& name, NativeFunction function) {
  api::check_name("a function", name);
  if (function.arity > NativeFunction::kMostArguments) {
    throw Error(ErrorKind::Limit,
                fmt::format("{} has {} arguments; the limit for a native function is {}", name,
                            function.arity, NativeFunction::kMostArguments));
  }
  if (function.callback == nullptr && function.cuda_source.empty())
    api::refuse("{} has neither a callback nor CUDA source", name);
  if (function.cuda_name.empty()) function.cuda_name = name;
  if (!function.cuda_source.empty() && !cuda::is_identifier(function.cuda_name))
    api::refuse("{} is no name in CUDA C++; give the function a cuda_name",
                api::in_quotes(function.cuda_name));
  const ir::Native::Entry entry{function.callback, function.data.get()};
  changed().functions[name] = definition_of(ir::Native{entry, name, std::move(function)});
  return *this;
}

}  // namespace gridjit
