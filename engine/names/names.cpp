#include "engine/names/names.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>

#include "engine/names/host_library.hpp"
#include "engine/names/index_slots.hpp"
#include "engine/names/input_errors.hpp"
#include "engine/names/loop_depth.hpp"
#include "engine/names/scatter_indices.hpp"
#include "engine/names/statement_order.hpp"
#include "engine/names/vocabulary.hpp"
#include "frontend/lexical_context.hpp"
#include "frontend/number.hpp"
#include "runtime/monitor.hpp"

namespace gridjit::names {
namespace {

using frontend::Expr;
using frontend::ExprKind;
using frontend::Span;
using frontend::Statement;
using frontend::StatementKind;
using frontend::Syntax;
using Kind = Binding::Kind;

/// The statements that define each name, in order.
class Definitions {
 public:
  void reserve(std::size_t names) { by_name_.reserve(names); }
  /// What is defined in a loop cannot be used above it.
  void add(std::string_view name, std::size_t statement, bool is_in_loop = false) {
    by_name_[name].all.push_back(statement);
    if (!is_in_loop) by_name_[name].outside_loops.push_back(statement);
  }
  [[nodiscard]] bool defines(std::string_view name) const { return by_name_.contains(name); }

  /// The nearest above `statement`, else the nearest below.
  [[nodiscard]] std::optional<std::size_t> nearest(std::string_view name,
                                                   std::size_t statement) const {
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) return std::nullopt;
    const auto& [all, outside_loops] = found->second;
    const auto here = std::ranges::lower_bound(all, statement);
    if (here != all.begin()) return *std::prev(here);
    const auto below = std::ranges::upper_bound(outside_loops, statement);
    return below == outside_loops.end() ? std::nullopt : std::optional(*below);
  }

 private:
  struct Places {
    std::vector<std::size_t> all;
    std::vector<std::size_t> outside_loops;
  };

  std::unordered_map<std::string_view, Places> by_name_;
};

class Resolver {
 public:
  Resolver(const Syntax& syntax, std::span<const std::string> axes,
           std::span<const std::string> declared, const HostLibrary& host)
      : syntax_(syntax),
        host_(host),
        axes_(axes),
        declared_(declared.begin(), declared.end()),
        contexts_(frontend::find_lexical_contexts(syntax)) {}

  Names run() && {
    names_.axes.assign(axes_.begin(), axes_.end());
    collect_definitions();
    collect_indices();
    collect_scatter_indices();
    collect_no_constants();
    note_builtins();
    add_element_indices();
    names_.own_indices = names_.indices.size();
    names_.bindings.resize(syntax_.exprs.size());
    for (current_ = 0; current_ < syntax_.statements.size(); ++current_) {
      const Statement& statement = syntax_.statements[current_];
      if (current_ == 0 || current_ > outer_) enter_scope();
      free_subscripts_.reset();
      names_.lacks_value.push_back(lacks_value(statement));
      if (names_.lacks_value.back()) continue;
      for (frontend::ExprId id = statement.first; id <= statement.root; ++id) {
        const Expr& expr = syntax_.exprs[id];
        if (id % 65536 == 65535) runtime::checkpoint();
        if (expr.kind == ExprKind::Name) names_.bindings[id] = bind_value(id);
        if (expr.kind == ExprKind::For) names_.bindings[id] = bind_reduced(expr);
        if (expr.kind == ExprKind::Call) names_.bindings[id] = bind_function(expr.mark);
        names_.has_colon = names_.has_colon || expr.kind == ExprKind::Colon;
        if (expr.kind == ExprKind::Number && is_of_function(text(expr.literal.doubtful_name)))
          frontend::refuse_doubtful_literal(syntax_.source, expr);
      }
    }
    for (const Expr& expr : syntax_.exprs) {
      const std::string_view name = text(expr.literal.doubtful_name);
      if (name.empty()) continue;
      if (is_value_in_use(name)) frontend::refuse_doubtful_literal(syntax_.source, expr);
      names_.contested.emplace(name);
    }
    names_.contested.insert(names_.indices.begin(), names_.indices.end());
    names_.order = order_statements(syntax_, names_.bindings);
    add_loop_indices(syntax_, names_);
    fit_indices_into_slots(syntax_, contexts_, names_);
    return std::move(names_);
  }

 private:
  [[nodiscard]] std::string_view text(Span span) const { return syntax_.source.text(span); }

  [[nodiscard]] std::optional<std::size_t> find_axis(std::string_view name) const {
    const auto found = std::ranges::find(axes_, name);
    return found == axes_.end() ? std::nullopt : std::optional<std::size_t>(found - axes_.begin());
  }

  [[nodiscard]] bool is_value_in_use(std::string_view name) const {
    return locals_.defines(name) || find_axis(name) || declared_.contains(name) ||
           inputs_.contains(name) || arrays_.defines(name) || host_.constants.contains(name) ||
           indices_.contains(name);
  }

  /// Whether it is a parameter of the current function, or a local of its block.
  [[nodiscard]] bool is_of_function(std::string_view name) const {
    return parameters_.contains(name) || block_locals_.defines(name);
  }

  [[nodiscard]] bool names_value(std::string_view name) const {
    return is_value_in_use(name) || is_of_function(name);
  }

  /// For the current statement, which may be the first of a block.
  void enter_scope() {
    // Clearing would take time for each bucket that the longest function has left.
    if (!parameters_.empty()) parameters_ = decltype(parameters_)();
    if (syntax_.statements[outer_].block > 0) block_locals_ = Definitions();
    for (outer_ = current_; syntax_.statements[outer_].is_in_block; ++outer_) {
      const Statement& inner = syntax_.statements[outer_];
      if (inner.defines_local()) block_locals_.add(text(inner.name), outer_, inner.depth > 0);
    }
    for (const Span name : syntax_.statements[outer_].parameters)
      parameters_.emplace(text(name), parameters_.size());
  }

  void collect_definitions() {
    locals_.reserve(syntax_.statements.size());
    for (std::size_t i = 0; i < syntax_.statements.size(); ++i) {
      const Statement& statement = syntax_.statements[i];
      const std::string_view name = text(statement.name);
      if (statement.kind == StatementKind::Function) functions_.add(name, i);
      const bool is_local = statement.defines_local() && !statement.is_in_block;
      if (!is_local && !statement.defines_array()) continue;
      if (find_axis(name)) refuse_definition(syntax_, statement.name, "an axis");
      if ((is_local ? arrays_ : locals_).defines(name)) {
        syntax_.source.fail(
            ErrorKind::Name, statement.name,
            fmt::format("'{}' is defined both with and without subscripts; choose another name",
                        syntax_.source.excerpt(statement.name)));
      }
      (is_local ? locals_ : arrays_).add(name, i, statement.depth > 0);
    }
  }

  /// An index is a name that follows `for`, or that is a left subscript and means nothing else.
  void collect_indices() {
    for (const Expr& expr : syntax_.exprs) {
      if (expr.kind == ExprKind::For) bind_reduced(expr);
    }
    for (const Span name : syntax_.declared_indices) {
      if (!find_axis(text(name))) bind_index(text(name));
    }
    for (const Statement& statement : syntax_.statements) {
      if (statement.kind != StatementKind::Assignment) continue;
      for (const frontend::ExprId id :
           std::span(syntax_.exprs[statement.target].children).subspan(1)) {
        if (syntax_.exprs[id].kind == ExprKind::Name) bind_left_name(syntax_.exprs[id].mark);
      }
    }
  }

  /// Whether it is a += or -= that has a left subscript other than a number, a ':' or an index.
  [[nodiscard]] bool may_scatter(const Statement& statement) const {
    const auto is_plain = [&](frontend::ExprId id) {
      const Expr& expr = syntax_.exprs[id];
      return expr.kind == ExprKind::Number || expr.kind == ExprKind::Colon ||
             (expr.kind == ExprKind::Name &&
              (indices_.contains(text(expr.mark)) || find_axis(text(expr.mark))));
    };
    return (statement.update == frontend::Operator::Add ||
            statement.update == frontend::Operator::Subtract) &&
           !std::ranges::all_of(std::span(syntax_.exprs[statement.target].children).subspan(1),
                                is_plain);
  }

  /// A call may yet give such a name as a scalar, as for the one element in `v[k+1] += u[k]`.
  void collect_scatter_indices() {
    const ScatterScope scope{[&](const Expr& expr, std::size_t from) {
                               return (expr.kind == ExprKind::Call ? functions_ : locals_)
                                   .nearest(text(expr.mark), from);
                             },
                             [&](std::string_view name) {
                               return !locals_.defines(name) && !arrays_.defines(name) &&
                                      !declared_.contains(name) &&
                                      !host_.constants.contains(name) && !is_prefixed(name);
                             }};
    for (std::size_t i = 0; i < syntax_.statements.size(); ++i) {
      if (!may_scatter(syntax_.statements[i])) continue;
      runtime::checkpoint();
      for (const std::string_view name : find_scatter_indices(syntax_, i, scope)) {
        if (indices_.contains(name) || find_axis(name)) continue;
        bind_index(name);
        names_.optional_inputs.emplace(name);
      }
    }
  }

  /// A number has no elements, and nothing is differentiated by it. So in `e[i]`, `len(e)` and
  /// `diff(f, PI)` the name is an input, though a constant has it too.
  void collect_no_constants() {
    for (const Expr& expr : syntax_.exprs) {
      const ir::Function* builtin = called_builtin(expr);
      const auto has_form = [&](ir::Form form) {
        return builtin != nullptr && builtin->form == form && !expr.children.empty();
      };
      std::span<const frontend::ExprId> operands;
      if (expr.kind == ExprKind::Subscript || has_form(ir::Form::Extent))
        operands = std::span(expr.children).first(1);
      if (has_form(ir::Form::Interpolation)) operands = std::span(expr.children).subspan(1);
      if (has_form(ir::Form::Derivative) && expr.children.size() > 1) {
        const Expr& by = syntax_.exprs[expr.children[1]];
        operands = by.kind == ExprKind::Vector ? std::span(by.children)
                                               : std::span(expr.children).subspan(1, 1);
      }
      for (const frontend::ExprId id : operands) {
        const std::string_view name = text(syntax_.exprs[id].mark);
        if (syntax_.exprs[id].kind != ExprKind::Name || is_prefixed(name)) continue;
        const NamedConstant* constant = find_constant(name);
        if (constant != nullptr && !constant->is_vector()) no_constants_.insert(name);
      }
    }
  }

  [[nodiscard]] const ir::Function* called_builtin(const Expr& expr) const {
    if (expr.kind != ExprKind::Call) return nullptr;
    const std::string_view name = text(expr.mark);
    const bool is_own = functions_.defines(name) || host_.functions.contains(name);
    return is_own ? nullptr : find_builtin(name);
  }

  void note_builtins() {
    for (const Expr& expr : syntax_.exprs) {
      const ir::Function* builtin = called_builtin(expr);
      if (builtin == nullptr) continue;
      names_.has_derivatives = names_.has_derivatives || builtin->form == ir::Form::Derivative;
      if (builtin->form == ir::Form::Interpolation)
        names_.table_index = bind_index("along the table").which;
    }
  }

  void add_element_indices() {
    std::size_t rank = 0;
    for (const Statement& statement : syntax_.statements) {
      rank = std::max(rank, may_scatter(statement)
                                ? syntax_.exprs[statement.target].children.size() - 1
                                : statement.rank.value_or(0));
    }
    names_.first_element_index = names_.indices.size();
    for (std::size_t d = 0; d < rank; ++d) bind_index(fmt::format("dimension {}", d));
  }

  /// Whether the loop that the current statement carries an array into reads it before it assigns
  /// to it. It then needs an input, even if none is declared.
  [[nodiscard]] bool is_read_first(std::string_view array) const {
    for (const Statement& inner : std::span(syntax_.statements).subspan(current_)) {
      if (inner.kind == StatementKind::Carried || inner.kind == StatementKind::Final) continue;
      const bool assigns = inner.kind == StatementKind::Assignment && text(inner.name) == array;
      for (frontend::ExprId id = inner.first; id <= inner.root; ++id) {
        const Expr& expr = syntax_.exprs[id];
        if (expr.kind == ExprKind::Name && text(expr.mark) == array &&
            (inner.update || expr.mark != inner.name))
          return true;
      }
      if (assigns) break;
    }
    return false;
  }

  /// Whether it carries a loop's local that has no value before the loop, such as `t` in
  /// `repeat 3 { t = 2*a; a = t + 1 }`. Such a name is no state, and cannot be used after the loop.
  /// In a block only the function's own names count, so an outer `t` does not change its loops.
  bool lacks_value(const Statement& statement) {
    const std::string_view name = text(statement.name);
    if (statement.rank) {
      if (statement.kind == StatementKind::Final) return false;
      const std::size_t above = arrays_.nearest(name, current_).value_or(current_);
      if (above < current_) return names_.lacks_value[above];
      return !declared_.contains(name) && !is_read_first(name);
    }
    if (statement.kind == StatementKind::Final) {
      const std::size_t carried = open_state_[name].back();
      open_state_[name].pop_back();
      return names_.lacks_value[carried];
    }
    if (statement.kind != StatementKind::Carried) return false;
    open_state_[name].push_back(current_);
    const Definitions& scope = statement.is_in_block ? block_locals_ : locals_;
    const std::size_t above = scope.nearest(name, current_).value_or(current_);
    if (above < current_) return names_.lacks_value[above];
    return statement.is_in_block ? !parameters_.contains(name) : !declared_.contains(name);
  }

  void bind_left_name(Span span) {
    const std::string_view name = text(span);
    if (locals_.defines(name) || arrays_.defines(name) || find_axis(name) ||
        declared_.contains(name))
      return;
    if (host_.constants.contains(name)) {
      syntax_.source.fail(ErrorKind::Name, span,
                          fmt::format("'{0}' is a constant here, but could be meant as an index; "
                                      "choose another name for an index, or write {0}+0",
                                      syntax_.source.excerpt(span)));
    }
    bind_index(name);
  }

  Binding bind_index(std::string_view name) {
    auto found = indices_.find(name);
    if (found == indices_.end()) {
      found = indices_.emplace(name, indices_.size()).first;
      names_.indices.emplace_back(name);
    }
    return {Kind::Index, found->second};
  }

  Binding bind_reduced(const Expr& index) {
    const std::optional<std::size_t> axis = find_axis(text(index.mark));
    return axis && index.children.empty() ? Binding{Kind::Axis, *axis}
                                          : bind_index(text(index.mark));
  }

  [[nodiscard]] bool is_constant(std::string_view name) const {
    return find_constant(name) != nullptr || host_.constants.contains(name);
  }

  /// The indices of the host's functions come after the text's own, so they capture none of those.
  /// One call ends before the next begins, so all of them share these places.
  Binding bind_host(const std::shared_ptr<const HostDefinition>& definition) {
    const auto which = static_cast<std::size_t>(std::ranges::find(names_.hosts, definition) -
                                                names_.hosts.begin());
    if (which < names_.hosts.size()) return {Kind::Host, which};
    names_.hosts.push_back(definition);
    if (const auto* formula = std::get_if<HostFormula>(&definition->meaning)) {
      const std::size_t inner = formula->text->names.first_iteration;
      for (std::size_t i = names_.indices.size() - names_.own_indices; i < inner; ++i)
        bind_index(fmt::format("index {} of a function", i + 1));
      names_.has_colon = names_.has_colon || formula->text->names.has_colon;
      names_.has_derivatives = names_.has_derivatives || formula->text->names.has_derivatives;
    }
    return {Kind::Host, which};
  }

  /// For a name that no `for` encloses, and that is not defined or declared.
  bool is_free_index(std::string_view name) {
    if (!indices_.contains(name)) return false;
    const Statement& statement = syntax_.statements[current_];
    const bool binds_later =
        statement.kind != StatementKind::Result && statement.kind != StatementKind::Assignment;
    if (binds_later && !is_constant(name)) return true;
    if (!free_subscripts_) {
      free_subscripts_.emplace();
      for (frontend::ExprId id = statement.first; id <= statement.root; ++id) {
        if (contexts_[id].is_in_subscript && !contexts_[id].reducer)
          free_subscripts_->insert(text(syntax_.exprs[id].mark));
      }
    }
    return free_subscripts_->contains(name);
  }

  /// Nothing if the name is none of the current function's own. The first definition of a block's
  /// local may read what it hides, as in `k = 2*k`, but no earlier statement may.
  [[nodiscard]] std::optional<Binding> bind_in_function(Span span) const {
    const std::string_view name = text(span);
    const std::size_t local = block_locals_.nearest(name, current_).value_or(current_);
    if (local < current_) {
      if (!names_.lacks_value[local]) return Binding{Kind::Definition, local};
      if (locals_.defines(name) || declared_.contains(name) || find_axis(name))
        refuse_outer_state(syntax_, span);
      refuse_valueless(syntax_, span);
    }
    if (const auto found = parameters_.find(name); found != parameters_.end())
      return Binding{Kind::Parameter, found->second};
    if (block_locals_.defines(name) && text(syntax_.statements[current_].name) != name)
      refuse_early_use(syntax_, span);
    return std::nullopt;
  }

  Binding bind_value(frontend::ExprId id) {
    const Span span = syntax_.exprs[id].mark;
    const std::string_view name = text(span);
    const Statement& statement = syntax_.statements[outer_];
    if (const auto reducer = contexts_[id].reducer) return bind_reduced(syntax_.exprs[*reducer]);
    if (const std::optional<Binding> own = bind_in_function(span)) return *own;
    const bool is_declared = declared_.contains(name);
    const std::optional<std::size_t> local = locals_.nearest(name, current_);
    if (local && *local < current_ && names_.lacks_value[*local]) refuse_valueless(syntax_, span);
    if (local && (*local < current_ || !is_declared)) return {Kind::Definition, *local};
    const std::size_t array = arrays_.nearest(name, current_).value_or(current_);
    if (array < current_ && !names_.lacks_value[array]) {
      note_update_in_place(span);
      return {Kind::Definition, array};
    }
    if (span.begin == statement.name.begin && statement.kind == StatementKind::Assignment &&
        !(is_declared && statement.update)) {
      if (is_declared) names_.assigned_inputs.emplace(name);
      if (!is_declared && !statement.update) names_.optional_inputs.emplace(name);
      return {Kind::Output, 0};
    }
    if (const auto axis = find_axis(name)) return {Kind::Axis, *axis};
    if (!is_declared) {
      if (is_free_index(name)) return bind_index(name);
      if (const std::optional<Binding> constant = bind_constant(name)) return *constant;
      if (locals_.defines(name) && text(statement.name) != name) refuse_valueless(syntax_, span);
      if (locals_.defines(name)) return {Kind::Definition, outer_};  // A cycle.
    }
    if (is_prefixed(name)) refuse_prefixed_value(syntax_, span);
    return bind_input(span);
  }

  std::optional<Binding> bind_constant(std::string_view name) {
    const auto of_host = host_.constants.find(name);
    const NamedConstant* builtin = find_constant(name);
    if (of_host == host_.constants.end() && (builtin == nullptr || no_constants_.contains(name)))
      return std::nullopt;
    if (!names_.optional_inputs.contains(name)) names_.optional_inputs.emplace(name);
    if (of_host != host_.constants.end()) return bind_host(of_host->second);
    return Binding{Kind::Constant, static_cast<std::size_t>(builtin - constant_table().data())};
  }

  Binding bind_input(Span span) {
    const auto [input, added] = inputs_.try_emplace(text(span), inputs_.size());
    if (added) {
      names_.inputs.emplace_back(text(span));
      names_.input_spans.push_back(span);
    }
    return {Kind::Input, input->second};
  }

  /// In `v[0] = 0; v[i] = v[i-1] + v[i+1]` every v means the assigned array, and none the input v.
  /// The input is bound all the same, so that the call can see whether it is also the out: only
  /// then do the other elements of v have values.
  void note_update_in_place(Span read) {
    const Statement& statement = syntax_.statements[current_];
    // A loop would start from a part of it, which the call refuses unless it is the out.
    if (statement.kind == StatementKind::Carried && declared_.contains(text(read)))
      bind_input(read);
    if (statement.kind != StatementKind::Assignment || text(read) != text(statement.name)) return;
    const bool reads_what_it_writes = syntax_.source.text()
                                          .substr(read.begin)
                                          .starts_with(text(syntax_.exprs[statement.target].span));
    if (!reads_what_it_writes && declared_.contains(text(read))) bind_input(read);
  }

  Binding bind_function(Span span) {
    const std::string_view name = text(span);
    if (functions_.defines(name)) {
      return {Kind::Definition, functions_.nearest(name, outer_).value_or(outer_)};
    }
    if (const auto found = host_.functions.find(name); found != host_.functions.end())
      return bind_host(found->second);
    if (const ir::Function* builtin = find_builtin(name)) {
      if (const std::string cause = explain_ambiguous_call(name);
          !cause.empty() && names_value(name))
        syntax_.source.fail(ErrorKind::Name, span, cause);
      return {Kind::Builtin, ir::row_of(*builtin)};
    }
    std::vector<std::string_view> own;
    for (const Statement& statement : syntax_.statements) {
      if (statement.kind == StatementKind::Function) own.push_back(text(statement.name));
    }
    for (const auto& [added, definition] : host_.functions) own.push_back(added);
    syntax_.source.fail(ErrorKind::Name, span,
                        explain_unknown_function(name, names_value(name), own),
                        ErrorCode::UnknownFunction, name);
  }

  const Syntax& syntax_;
  const HostLibrary& host_;
  std::span<const std::string> axes_;
  std::unordered_set<std::string_view> declared_;
  std::unordered_set<std::string_view> no_constants_;
  std::vector<frontend::LexicalContext> contexts_;
  std::map<std::string, std::size_t, std::less<>> indices_;
  /// The names in the current statement's subscripts that no `for` encloses, once they are needed.
  std::optional<std::unordered_set<std::string_view>> free_subscripts_;
  Definitions locals_;
  Definitions block_locals_;  ///< Of the current function.
  Definitions arrays_;
  Definitions functions_;
  std::unordered_map<std::string_view, std::size_t> inputs_;
  std::unordered_map<std::string_view, std::size_t> parameters_;
  /// By name: its Carried statements in the loops round the current one.
  std::unordered_map<std::string_view, std::vector<std::size_t>> open_state_;
  std::size_t current_ = 0;
  std::size_t outer_ = 0;  ///< The function whose block `current_` is in, or else that itself.
  Names names_;
};

}  // namespace

Names resolve_names(const Syntax& syntax, std::span<const std::string> axes,
                    std::span<const std::string> declared_inputs, const HostLibrary& host) {
  return Resolver(syntax, axes, declared_inputs, host).run();
}

}  // namespace gridjit::names
