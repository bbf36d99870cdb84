// Builds the HIR from a syntax tree. A local becomes the node of its value, a function is inlined
// with its block, and each assignment makes a new version of its array.
//
// Calls are memoised: a function that is given the same nodes again is not read again. So
// `T9(x) = 2*x*T8(x) - T7(x)` takes nine bodies and not 2^9. A call that draws a random number is
// the exception, since it must draw another.
#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "engine/hir/traversal.hpp"
#include "engine/names/host_library.hpp"
#include "engine/names/input_errors.hpp"
#include "engine/names/vocabulary.hpp"
#include "engine/passes/array_table.hpp"
#include "engine/passes/builtins.hpp"
#include "engine/passes/foreign_calls.hpp"
#include "engine/passes/frames.hpp"
#include "engine/passes/passes.hpp"

namespace gridjit::passes {
namespace {

using frontend::Expr;
using frontend::ExprId;
using frontend::ExprKind;
using frontend::Statement;
using frontend::StatementKind;
using hir::Id;
using hir::Op;
using hir::refuse;
using hir::Row;
using names::Binding;

class HirBuilder {
 public:
  HirBuilder(hir::Module& module, const frontend::Syntax& syntax)
      : module_(module),
        syntax_(syntax),
        names_(module.names),
        b_(module),
        constants_(module),
        values_(syntax.statements.size()) {}

  void run() && {
    module_.blaming(b_.site, [&] {
      for (const std::size_t i : names_.order) add_statement(syntax_.statements[i]);
      for (std::size_t r = 0; r < module_.signature.results.size(); ++r) add_result(r);
    });
  }

 private:
  struct OpenLoop {
    std::size_t region;
    Id count;
    Id test;
    frontend::Span test_span{};
    std::vector<hir::Cell> cells{};
    std::vector<std::size_t> finals{};  ///< The statement for each of those.
  };

  [[nodiscard]] std::string_view text(frontend::Span span) const {
    return syntax_.source.text(span);
  }

  // Statements

  void add_statement(const Statement& statement) {
    if (statement.kind == StatementKind::Function || statement.is_in_block) return;
    Frame done = evaluate(statement);
    end_statement(done);
    if (statement.kind == StatementKind::Carried) {
      changing_.insert(text(statement.name));
      calls_ = {};  // They have not been checked against it.
    }
    if (statement.kind == StatementKind::Final)
      changing_.erase(changing_.find(text(statement.name)));
  }

  /// Where the value of a statement of the frame's text is kept.
  Id& value_at(Frame& frame, std::size_t place) {
    return frame.function == nullptr ? values_[place] : frame.locals[frame.slot_of(place)];
  }

  /// For a statement of the program or of a block, once its expressions have their values.
  void end_statement(Frame& done) {
    const Statement& statement = *done.statement;
    const std::size_t place = done.place_of(&statement);
    if (!done.lacks_value()) {
      require_plain(done.results.back().value);
      value_at(done, place) =
          statement.is_over_arrays ? value_in_array_loop(done) : value_of_statement(done);
      enclose_draws(done.function == nullptr ? 0 : done.results.front().first_draw);
    } else if (statement.is_over_arrays && statement.kind == StatementKind::Carried) {
      arrays_.enter(statement, std::nullopt);
    }
    if (statement.kind != StatementKind::Final) return;
    const Statement* next = place + 1 < done.syntax->statements.size() ? &statement + 1 : nullptr;
    if (next != nullptr && next->kind == StatementKind::Final && next->depth == statement.depth)
      return;
    if (statement.is_over_arrays) {
      close_array_loop(done);
    } else {
      close_loop(done);
    }
  }

  Id value_in_array_loop(Frame& done) {
    const Statement& part = *done.statement;
    Id value = done.results.back().value;
    b_.site = {part.kind == StatementKind::Carried ? part.name : done.expr(part.root).span};
    if (part.kind == StatementKind::Repeat)
      arrays_.open_loop(count(hir::CountOf::ArrayLoop, part.root, done));
    if (part.kind == StatementKind::While) arrays_.add_test(value);
    if (part.kind != StatementKind::Carried) return value;
    value = arrays_.enter(part, value).value_or(value);
    return part.rank ? value : named(done, part.name, value);
  }

  /// The frame is at its last Final.
  void close_array_loop(Frame& frame) {
    const std::size_t last = frame.place_of(frame.statement);
    std::size_t place = last;
    while (syntax_.statements[place - 1].kind == StatementKind::Final &&
           syntax_.statements[place - 1].depth == frame.statement->depth)
      --place;
    arrays_.close_loop();
    for (; place <= last; ++place) {
      const Statement& final = syntax_.statements[place];
      b_.site = {final.name};
      const std::optional<Id> value = arrays_.leave(final);
      if (value) values_[place] = final.rank ? *value : defined(frame, final.name, *value);
    }
  }

  /// The new value of a local. One that a loop over arrays carries is stored where it is defined.
  Id defined(const Frame& frame, frontend::Span name, Id value) {
    if (frame.function == nullptr && loops_.empty()) value = arrays_.keep(name, value);
    return named(frame, name, value);
  }

  Id value_of_statement(Frame& done) {
    const auto [value, first_draw] = done.results.back();
    const frontend::Span name = done.statement->name;
    switch (done.statement->kind) {
      case StatementKind::Assignment: return assign(done);
      case StatementKind::Local:
        if (first_draw < module_.draws.size()) {
          std::vector operands{value};
          for (const hir::Draw& draw : std::span(module_.draws).subspan(first_draw))
            operands.push_back(draw.node);
          b_.add(Op::Varies, {}, operands);
        }
        return defined(done, name, value);
      case StatementKind::Repeat:
        module_.regions.push_back({loops_.size() + 1});
        loops_.push_back({module_.regions.size() - 1,
                          count(hir::CountOf::Loop, done.statement->root, done), b_.truth(true)});
        // A count is one value, and so is a condition.
        if ((b_.type(value).indices & hir::kDrawn) != 0) done.is_elementwise = false;
        break;
      case StatementKind::Carried: {
        const Id carried = b_.carried(hir::State::Kind::Written, loops_.back().region, value);
        loops_.back().cells.push_back({carried, value, {}});
        return named(done, name, carried);
      }
      case StatementKind::While:
        loops_.back().test = value;
        loops_.back().test_span = b_.site.span;
        done.is_elementwise = false;
        break;
      case StatementKind::Final:
        loops_.back().cells[loops_.back().finals.size()].next = value;
        loops_.back().finals.push_back(done.place_of(done.statement));
        break;
      default: break;
    }
    return value;
  }

  void close_loop(Frame& frame) {
    const OpenLoop open = std::move(loops_.back());
    loops_.pop_back();
    note_spans(open.test_span);
    const Id loop = b_.loop(open.region, open.count, open.test, open.test, open.cells);
    for (std::size_t c = 0; c < open.cells.size(); ++c) {
      value_at(frame, open.finals[c]) =
          defined(frame, frame.syntax->statements[open.finals[c]].name, b_.final(loop, c));
    }
  }

  /// `value`, as a variable if a derivative could be taken by its name. Two locals with one value
  /// are still two variables, so each Alias has a label of its own.
  Id named(const Frame& frame, frontend::Span name, Id value) {
    if (frame.function == nullptr ? !names_.has_derivatives : frame.scope == 0) return value;
    if (frame.scope != 0) module_.label_scopes.emplace(module_.labels.size(), frame.scope);
    module_.labels.push_back(frame.syntax->source.text(name));
    return b_.add(Op::Alias, Row{module_.labels.size() - 1}, {value});
  }

  Id count(hir::CountOf what, ExprId id, const Frame& frame) {
    const hir::Site site{frame.shown(frame.expr(id).span), 0, frame.call.has_value()};
    const std::array value{frame[id].value};
    const hir::Flags flags{.in_function = what == hir::CountOf::Loop && frame.function != nullptr};
    return module_.add({Op::Count, Row{static_cast<std::size_t>(what)}, value, flags, site});
  }

  // Expressions

  Frame evaluate(const Statement& statement) {
    std::vector<Frame> frames{{&syntax_, &names_, &statement}};
    std::vector<Id> operands;
    while (true) {
      Frame& frame = frames.back();
      if (frame.is_done()) {
        if (frames.size() == 1) return std::move(frame);
        if (frame.statement != frame.function) {
          hir::check_size(++operations_);
          end_statement(frame);
          frame.results.clear();
          ++frame.statement;
          continue;
        }
        const Memo returned{frame.results.back().value, frame.is_elementwise};
        if (draw_count_ == frame.draws_before) calls_[frame.memo] = returned;
        frames.pop_back();
        finish(frames.back(), returned);
        continue;
      }
      const Expr& expr = frame.expr(frame.next());
      b_.site = {frame.shown(expr.kind == ExprKind::Subscript ? expr.span : expr.mark), 0,
                 frame.call.has_value()};
      if (expr.kind == ExprKind::Call || !expr.children.empty()) hir::check_size(++operations_);
      frame.first_draw =
          expr.children.empty() ? module_.draws.size() : frame[expr.children[0]].first_draw;
      draw_count_ += expr.skipped_draws;
      operands.clear();
      for (const ExprId child : expr.children) {
        operands.push_back(frame[child].value);
        if (expr.kind != ExprKind::Subscript) require_plain(operands.back());
        if (frame.expr(child).kind == ExprKind::For && frame.builtin(frame.next()) == nullptr)
          refuse("only a built-in reduction takes 'for'");
      }
      if (std::optional<Frame> callee = frame_for(frame)) {
        callee->arguments = operands;
        if (const std::optional<Memo> known = enter(*callee)) {
          finish(frame, *known);
        } else {
          frames.push_back(std::move(*callee));
        }
      } else {
        add_expression(frame, operands);
      }
    }
  }

  /// Returns its value if an equal call has been made.
  std::optional<Memo> enter(Frame& callee) {
    check_arguments(callee);
    callee.memo = calls_.row_of(callee);
    if (calls_[callee.memo]) return calls_[callee.memo];
    callee.draws_before = draw_count_;
    callee.results.reserve(callee.function->root - callee.function->first + 1);
    callee.locals.resize(callee.function->block);
    if (names_.has_derivatives && callee.differentiates()) callee.scope = ++scopes_;
    for (std::size_t i = 0; i < callee.arguments.size(); ++i)
      callee.arguments[i] = named(callee, callee.function->parameters[i], callee.arguments[i]);
    return std::nullopt;
  }

  /// Gives the next expression its value.
  void finish(Frame& frame, Memo made) {
    if (!made.is_elementwise) enclose_draws(frame.first_draw);
    frame.is_elementwise = frame.is_elementwise && made.is_elementwise;
    frame.results.push_back({made.value, frame.first_draw});
  }

  void add_expression(Frame& frame, std::vector<Id>& operands) {
    const Expr& expr = frame.expr(frame.next());
    if (frame.statement->kind == StatementKind::Assignment &&
        frame.next() == frame.statement->target) {
      finish(frame, {b_.truth(false), true});
      return;
    }
    const ir::Function* builtin = frame.builtin(frame.next());
    const bool is_elementwise =
        builtin != nullptr ? hir::is_elementwise(*builtin, expr.children.size())
                           : expr.kind != ExprKind::Vector && expr.kind != ExprKind::Subscript &&
                                 expr.kind != ExprKind::Filter;
    const Id value = make(frame, operands);
    // rand() < p ? trial : old takes one of the vectors whole.
    const bool chooses =
        expr.kind == ExprKind::Choice || (builtin != nullptr && builtin->form == ir::Form::Choice);
    for (std::size_t i = chooses ? 1 : 0; is_elementwise && i < expr.children.size(); ++i) {
      const bool is_last = i + 1 == expr.children.size();
      note_meeting({value, operands[i], frame[expr.children[i]].first_draw,
                    is_last ? module_.draws.size() : frame[expr.children[i + 1]].first_draw});
    }
    finish(frame, {value, is_elementwise});
  }

  Id make(const Frame& frame, std::vector<Id>& operands) {
    const Expr& expr = frame.expr(frame.next());
    const Binding binding = frame.names->bindings[frame.next()];
    switch (expr.kind) {
      case ExprKind::Number: return literal(expr, frame.syntax->source.text(expr.mark));
      case ExprKind::Name: return look_up(expr, binding, frame);
      case ExprKind::Unary: return b_.unary(expr.op, operands[0]);
      case ExprKind::Binary: {
        refuse_fraction(constants_, *frame.syntax, frame.next(),
                        [&](ExprId id) { return frame[id].value; });
        const hir::Builder::With dialect(b_, {.as_numpy = follows_numpy_ && makes_zeros(expr.op)});
        return b_.add(Op::Operator, expr.op, operands);
      }
      case ExprKind::Choice: return b_.add(Op::Choice, {}, operands);
      case ExprKind::Call:
        return binding.kind == Binding::Kind::Host
                   ? b_.add(Op::Native, &std::get<ir::Native>(frame.host(binding)), operands)
                   : call_builtin(frame, operands);
      case ExprKind::Vector: return b_.vector(operands);
      case ExprKind::Subscript:
        require_plain(operands[0]);
        note_spans(frame, expr.children);
        return b_.add(Op::Subscript, {}, operands);
      case ExprKind::Colon: return b_.add(Op::Colon);
      case ExprKind::Filter: return b_.add(Op::Filter, {}, operands);
      default: return reduced_index(expr, binding, frame);
    }
  }

  void require_plain(Id value) const {
    if (!b_[value].is_only_subscript()) return;
    refuse(
        "':', wrap(i) and clamp(i) stand only as a whole subscript, as in u[wrap(i+1)]; elsewhere "
        "write clamp(x, lo, hi)");
  }

  void note_spans(const Frame& frame, std::span<const ExprId> operands) {
    b_.site.operands = static_cast<std::uint32_t>(module_.spans.size());
    for (const ExprId id : operands) module_.spans.push_back(frame.shown(frame.expr(id).span));
  }

  /// For a node whose errors point only at its second operand.
  void note_spans(frontend::Span second) {
    b_.site.operands = static_cast<std::uint32_t>(module_.spans.size());
    module_.spans.insert(module_.spans.end(), 2, second);
  }

  /// Digits alone are whole even if no int64 holds them, as with the constants of a hash.
  Id literal(const Expr& number, std::string_view digits) {
    if (number.literal.whole || digits.find_first_not_of("0123456789") != std::string_view::npos)
      return b_.literal(number.literal);
    std::uint64_t bits = 0;
    for (const char digit : digits) bits = 10 * bits + static_cast<std::uint64_t>(digit - '0');
    return b_.add(Op::Literal, hir::Literal{hir::Literal::Kind::Whole, number.literal.value, bits});
  }

  Id look_up(const Expr& name, Binding binding, const Frame& frame) {
    switch (binding.kind) {
      case Binding::Kind::Parameter: return frame.arguments[binding.which];
      case Binding::Kind::Definition:
        if (frame.syntax->statements[binding.which].is_in_block)
          return frame.locals[frame.slot_of(binding.which)];
        refuse_hidden_state(name, frame);
        return values_[binding.which];
      case Binding::Kind::Axis: return b_.add(Op::Axis, Row{binding.which});
      case Binding::Kind::Index: return b_.add(Op::Position, Row{frame.index_of(binding.which)});
      case Binding::Kind::Input: refuse_hidden_state(name, frame); return input(binding.which);
      case Binding::Kind::Output: return b_.truth(false);
      case Binding::Kind::Host: return host_constant(frame.host(binding));
      default: return constant(names::constant_table()[binding.which]);
    }
  }

  void refuse_hidden_state(const Expr& name, const Frame& frame) const {
    if (frame.function == nullptr || frame.call || !changing_.contains(text(name.mark))) return;
    refuse(fmt::format("a loop that changes '{0}' calls this function, which would see only the "
                       "value from before it; make {0} a parameter",
                       syntax_.source.excerpt(name.mark)),
           ErrorKind::Name);
  }

  Id broadcast(Id array) { return b_.add(Op::Broadcast, Row{b_[array].row()}, {array}); }

  Id input(std::size_t which) {
    const hir::OperandType& type = module_.signature.inputs[which];
    if (!type.shape) return b_.add(Op::Input, Row{which});
    return broadcast(module_.array({{.kind = ir::Buffer::Kind::Input,
                                     .which = which,
                                     .name = names_.inputs[which],
                                     .dtype = type.dtype},
                                    *type.shape}));
  }

  Id host_constant(const decltype(names::HostDefinition::meaning)& meaning) {
    if (const auto* value = std::get_if<std::complex<double>>(&meaning))
      return b_.call("complex", {b_.real(value->real()), b_.real(value->imag())});
    const auto* whole = std::get_if<names::HostInteger>(&meaning);
    if (whole == nullptr) return b_.real(std::get<double>(meaning));
    if (whole->is_signed) return b_.whole(static_cast<std::int64_t>(whole->bits));
    return b_.add(Op::Literal, hir::Literal{hir::Literal::Kind::Whole,
                                            static_cast<double>(whole->bits), whole->bits});
  }

  Id constant(const names::NamedConstant& constant) {
    using Kind = names::NamedConstant::Kind;
    if (constant.kind == Kind::Real) return b_.real(constant.value);
    if (constant.kind == Kind::Truth) return b_.truth(constant.value != 0);
    std::vector<Id> components;
    for (std::size_t axis = 0; axis < module_.space.rank(); ++axis) {
      components.push_back(constant.kind == Kind::Coordinates
                               ? b_.add(Op::Axis, Row{axis})
                               : b_.add(Op::Position, Row{module_.space.of_axis(axis)}));
    }
    return b_.vector(components);
  }

  Id call_builtin(const Frame& frame, std::vector<Id>& operands) {
    const ir::Function& function = *frame.builtin(frame.next());
    const std::string_view spelling = frame.syntax->source.text(frame.expr(frame.next()).mark);
    for (const Id id : operands) {
      if (b_[id].op != Op::For) continue;
      if (!function.can_reduce()) {
        refuse(fmt::format(
            "{} is no reduction, so it takes no 'for'; sum, mean, min and their like do",
            spelling));
      }
      check_capture(frame, id);
      for (hir::Draw& draw : std::span(module_.draws).subspan(frame.first_draw))
        draw.indices |= ir::only(b_[id].row()) & module_.space.named();
    }
    if (operands.size() == 1 && (spelling == "clamp" || function.form == ir::Form::Edge))
      return b_.add(spelling == "clamp" ? Op::Clamp : Op::Wrap, {}, operands);
    if (operands.empty() && function.form == ir::Form::Noise) return draw(function);
    if (function.form == ir::Form::Interpolation) {
      const std::size_t index = frame.index_of(frame.names->table_index);
      operands.push_back(b_.add(Op::For, Row{index, module_.label("along the table")}));
    }
    // Children come before their parent, so the variable's name lies between the two calls.
    const ExprId outer = frame.next() + 2;
    const bool is_inner = frame.is_diff(frame.next()) && frame.is_diff(outer) &&
                          !frame.expr(outer).children.empty() &&
                          frame.expr(outer).children[0] == frame.next();
    const hir::Builder::With flagged(b_, {.is_inner = is_inner});
    return b_.add(Op::Builtin, hir::Callee{&function, spelling}, operands);
  }

  /// Inlining must not let a function's `for` capture an index of its argument. Those of a draw are
  /// not known yet, so bind_draws repeats the test.
  void check_capture(const Frame& frame, Id index) {
    const ir::IndexSet named = ir::only(b_[index].row()) & module_.space.named();
    if (frame.function == nullptr) return;
    const std::string_view function = frame.syntax->source.text(frame.function->name);
    for (const Id argument : frame.arguments) {
      if ((b_.type(argument).all() & named) != 0)
        refuse_capture(function, module_.labels[b_[index].part()]);
      if (named != 0 && (b_.type(argument).indices & hir::kDrawn) != 0)
        b_.add(Op::Passed, Row{module_.label(function)}, {argument, index});
    }
  }

  Id reduced_index(const Expr& expr, Binding name, const Frame& frame) {
    const bool is_axis = name.kind == Binding::Kind::Axis;
    const std::size_t index =
        is_axis ? module_.space.of_axis(name.which) : frame.index_of(name.which);
    const std::string_view label = frame.syntax->source.text(expr.mark);
    std::vector<Id> bounds;
    for (const ExprId id : expr.children) bounds.push_back(count(hir::CountOf::Range, id, frame));
    return b_.add(Op::For, Row{index, module_.label(label)}, bounds);
  }

  // Draws. One is *bare* while only elementwise operations stand between its call and the
  // expression under way, and only bare ones take part in a Meeting. So locals keep a single draw.

  Id draw(const ir::Function& function) {
    std::vector<Id> iterations;
    for (const std::size_t loop : arrays_.open_loops())
      iterations.push_back(b_.add(Op::Sweep, Row{loop}));
    for (const OpenLoop& loop : loops_)
      iterations.push_back(b_.add(Op::Iteration, Row{loop.region}));
    bare_draws_.push_back(module_.draws.size());
    module_.draws.push_back({draw_count_++, function.name() == "randn"});
    return module_.draws.back().node = b_.add(Op::Draw, Row{bare_draws_.back()}, iterations);
  }

  void note_meeting(const hir::Meeting& meeting) {
    const auto bare = std::ranges::lower_bound(bare_draws_, meeting.first_draw);
    if (bare != bare_draws_.end() && *bare < meeting.end_draw) module_.meetings.push_back(meeting);
  }

  void enclose_draws(std::size_t first) {
    for (; !bare_draws_.empty() && bare_draws_.back() >= first; bare_draws_.pop_back())
      module_.draws[bare_draws_.back()].last_meeting = module_.meetings.size();
  }

  // Assignments and results

  [[nodiscard]] bool has_out(std::optional<std::size_t> result) const {
    return result && module_.signature.results[*result].out;
  }

  Id assign(const Frame& frame) {
    const Statement& statement = *frame.statement;
    const Expr& target = syntax_.exprs[statement.target];
    const std::string name(text(statement.name));
    const Id right = frame.results.back().value;
    std::vector<Id> subscripts;
    for (const ExprId id : std::span(target.children).subspan(1)) {
      refuse_captured_index(id, right);
      subscripts.push_back(frame[id].value);
    }
    b_.site = {target.span};
    Id& array = arrays_.latest_version(name, subscripts.size());
    const std::size_t buffer = b_[array].row();
    const bool is_first = names_.bindings[target.children[0]].kind == Binding::Kind::Output;
    const bool lacks_values = is_first && !has_out(module_.buffers[buffer].result);
    if (lacks_values) refuse_part_of_unread_input(name, subscripts);
    if (lacks_values && statement.update) {
      refuse(
          fmt::format("{} has no earlier value to update; assign to it first, or supply it as out",
                      name),
          ErrorKind::Name);
    }
    const auto with_subscripts = [&](std::vector<Id> operands) {
      operands.insert(operands.end(), subscripts.begin(), subscripts.end());
      return operands;
    };
    Id value = right;
    if (statement.update) {
      const Id earlier = is_first ? whole_array(array, statement) : frame[target.children[0]].value;
      note_spans(frame, target.children);
      value = b_.binary(*statement.update, b_.add(Op::Subscript, {}, with_subscripts({earlier})),
                        right);
    }
    std::vector<ExprId> written = target.children;
    written.insert(written.begin() + 1, statement.root);
    note_spans(frame, written);
    const bool adds = statement.update == frontend::Operator::Add ||
                      statement.update == frontend::Operator::Subtract;
    array = b_.add(Op::Store, Row{buffer, adds ? 1U : 0U}, with_subscripts({array, value}));
    module_.statements.push_back(array);
    note_meeting({array, right, 0, module_.draws.size()});
    return whole_array(array, statement);
  }

  Id whole_array(Id array, const Statement& statement) {
    const std::array operands{array};
    return module_.add({Op::Broadcast, Row{b_[array].row()}, operands, {}, {statement.name}});
  }

  /// A wavenumber k that happens to be 1.0 must not make `v[i,k] = 2*u[i,k]` set one column.
  void refuse_captured_index(ExprId left, Id right) {
    const Expr& subscript = syntax_.exprs[left];
    const Binding name = names_.bindings[left];
    if (subscript.kind != ExprKind::Name || name.kind != Binding::Kind::Input) return;
    const hir::OperandType& type = module_.signature.inputs[name.which];
    if (type.shape || !ir::is_real(ir::type_of(type.dtype))) return;
    const Id scalar = input(name.which);
    hir::walk({right}, [&](Id id) {
      if (id != scalar) return b_[id].written_operands();
      syntax_.source.fail(
          ErrorKind::Name, subscript.span,
          fmt::format(
              "'{0}' is a real input, but could be meant as an index here; choose another "
              "name for an index, or for one position give {0} as an integer or write {0}+0",
              syntax_.source.excerpt(subscript.span)));
    });
  }

  /// Without an out, `u[0] = 5; sum(u)` would be 5 whatever the input u holds.
  void refuse_part_of_unread_input(const std::string& name, std::span<const Id> subscripts) const {
    const auto is_fixed = [&](Id id) {
      return !b_[id].is_only_subscript() && b_.type(id).all() == 0;
    };
    if (!names_.assigned_inputs.contains(name) || std::ranges::count(names_.inputs, name) > 0 ||
        std::ranges::none_of(subscripts, is_fixed))
      return;
    syntax_.source.fail(
        ErrorKind::Name, b_.site.span,
        fmt::format("this starts a new array in place of the input {0}, which is never read; to "
                    "change a part of it, first copy it, as in {0}[i] = {0}[i], or give it as out",
                    name),
        ErrorCode::UnreadInput, name);
  }

  void add_result(std::size_t result) {
    const std::string& name = module_.signature.results[result].name;
    if (arrays_.has(name)) return;
    std::vector<Id> values;
    const Statement* valueless = nullptr;
    for (std::size_t i = 0; i < syntax_.statements.size(); ++i) {
      const Statement& statement = syntax_.statements[i];
      if (text(statement.name) != name) continue;
      if (statement.kind != StatementKind::Result && !statement.is_outer_local()) continue;
      if (statement.is_outer_local()) values.clear();
      valueless = names_.lacks_value[i] ? &statement : nullptr;
      if (values.empty() || (valueless == nullptr && b_.type(values_[i]).is_vector()))
        b_.site = {syntax_.exprs[statement.root].span};
      values.push_back(values_[i]);
    }
    if (valueless != nullptr) names::refuse_valueless(syntax_, valueless->name);
    const Id value = values.size() == 1 ? values.front() : b_.vector(values);
    const Id array =
        arrays_.add({{.kind = ir::Buffer::Kind::Grid, .name = name, .result = result}}, result);
    note_spans(b_.site.span);
    module_.statements.push_back(b_.add(Op::Store, Row{b_[array].row()}, {array, value}));
  }

  hir::Module& module_;
  const frontend::Syntax& syntax_;
  const names::Names& names_;
  hir::Builder b_;
  Constants constants_;
  std::vector<Id> values_;  ///< By statement.
  ArrayTable arrays_{b_};
  CallTable calls_;
  std::vector<OpenLoop> loops_;
  std::multiset<std::string_view> changing_;  ///< The outer locals that the open loops define.
  std::vector<std::size_t> bare_draws_;       ///< In order.
  std::size_t draw_count_ = 0;                ///< With those that the console has left out.
  std::size_t operations_ = 0;
  std::size_t scopes_ = 0;
  bool follows_numpy_ = meets_numpy_cut(syntax_);
};

}  // namespace

void build(hir::Module& module, const frontend::Syntax& syntax) {
  HirBuilder(module, syntax).run();
}

}  // namespace gridjit::passes
