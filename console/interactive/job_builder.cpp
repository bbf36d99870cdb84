#include "interactive/job_builder.hpp"

#include <span>

#include <fmt/format.h>

#include "bindings.hpp"

namespace gridjit::console {
namespace {

bool starts_as_stored(const Definition& user, const Definition& start) {
  return user.kind == Definition::Kind::Loop && start.assigns();
}

/// The right side of a function of `f` that does over `axes` what the built-in does over all.
std::string calculus_over(std::string_view builtin, const std::string& f,
                          const std::vector<std::string>& axes) {
  const std::size_t rank = axes.size();
  // The product refuses a vector of another length, and the other subscripts refuse a scalar.
  const std::string checked = fmt::format("({}*[{}])", f, fmt::join(std::vector(rank, 1), ", "));
  const auto slope = [&](std::size_t component, std::size_t axis) {
    return fmt::format("diff({}[{}], {})", component % rank == 0 ? checked : f, component % rank,
                       axes[axis % rank]);
  };
  std::vector<std::string> terms;
  for (std::size_t a = 0; a < rank; ++a) {
    if (builtin == "grad") terms.push_back(fmt::format("diff({}, {})", f, axes[a]));
    if (builtin == "div") terms.push_back(slope(a, a));
    if (builtin == "curl") terms.push_back(slope(a + 2, a + 1) + " - " + slope(a + 1, a + 2));
  }
  return builtin == "div" ? fmt::format("{}", fmt::join(terms, " + "))
                          : fmt::format("[{}]", fmt::join(terms, ", "));
}

}  // namespace

Composition JobBuilder::build() && {
  write_all();
  if (!root_.key.empty()) made_.job.options.results = {name_of(root_)};
  made_.job.formula = made_.program.text();
  return std::move(made_);
}

Composition JobBuilder::build_unused(const std::set<std::string>& indices) && {
  write_all();
  std::set<std::string_view> free;
  for (const Definition* definition : collected_) {
    for (const Word& word : definition->words) {
      const bool is_unknown = word.is_builtin(word.text);
      if (is_unknown && (word.is_in_subscript || indices.contains(word.key())))
        free.insert(word.text);
    }
  }
  // A name is an index if it follows `for` anywhere, even in a function that is never called.
  if (!free.empty()) {
    made_.program.append(fmt::format("{}) = sum(0 for {});\n", made_.program.new_key("unused("),
                                     fmt::join(free, ", ")));
  }
  made_.job.formula = made_.program.text() + "0";
  return std::move(made_);
}

void JobBuilder::collect(const Definition& definition, const Place& use) {
  const auto [found, is_new] = parts_.try_emplace(&definition);
  if (!is_new) return;
  Part& part = found->second;
  made_.names_axes = made_.names_axes || definition.kind == Definition::Kind::Axis;
  if (!definition.has_text()) return;
  made_.program.reserve_names(definition);
  part.has_other_axes = survey_.grid_of(definition) != grid_;
  if (part.has_other_axes) {
    part.totals = survey_.totals_of(definition);
    refuse_other_broadcast(definition, use);
  }
  for (const auto& [key, start] : definition.earlier) {
    if (definition.kind == Definition::Kind::Update) break;
    if (starts_as_stored(definition, *start)) {
      stored_.push_back({start.get(), key});
    } else {
      part.uses.push_back(start.get());
      collect(*start, use);
    }
  }
  for (std::size_t w = 0; w < definition.words.size(); ++w) {
    if (const Total* total = total_at(part.totals, w)) {
      w = total->call.end - 1;
    } else {
      collect_word(
          definition, w,
          &definition == root_.definition ? definition.place_of(definition.words[w]) : use);
    }
  }
  collected_.push_back(&definition);
}

void JobBuilder::collect_word(const Definition& user, std::size_t w, const Place& use) {
  const Word& word = user.words[w];
  Part& part = parts_[&user];
  if (const Word* variable = survey_.variable_of_derivative(user, w)) {
    derivatives_.emplace_back(&user, variable);
    refuse_moving_axis(user, {w + 2, user.arguments_of(w)[1]}, *variable);
  }
  const bool may_reduce = reduces_unnamed_axes(user, w) || (word.is_called && word.is_linked);
  if (part.has_other_axes && may_reduce && user.kind != Definition::Kind::Function)
    made_.doubtful_use = use;
  const Definition* used = workspace_.meaning(user, word);
  if (used == nullptr) return;
  if (word.is_called) refuse_doubtful_call(user, word, *used, use);
  if (survey_.is_stored(user, w, *used)) {
    if (word.is_subscripted && !used->assigns()) refuse_lost_subscripts(user, word, *used);
    stored_.push_back({used, word.key()});
  } else {
    part.uses.push_back(used);
    collect(*used, use);
  }
}

void JobBuilder::refuse_doubtful_call(const Definition& user, const Word& word,
                                      const Definition& function, const Place& use) {
  // Its calls would take the places, and so the numbers, of other definitions' calls.
  if (word.draws != function.draws(function.whole()) && workspace_.draws() > user.own_draws()) {
    user.fail(ErrorKind::Name,
              fmt::format("'{}' now draws another count of random numbers, so enter this "
                          "definition again",
                          word.text),
              user.place_of(word));
  }
  // A function is written once, whatever axes its callers have.
  if (parts_[&user].has_other_axes && user.kind != Definition::Kind::Function &&
      survey_.needs_of(function).lists_axes) {
    throw PlacedError(
        ErrorKind::Extent,
        fmt::format("'{}' would work on all the axes of this line, and not on those of '{}'; name "
                    "the axes in it, as in [x, y] for coords or diff(f, x) for grad(f)",
                    word.text, user.keys.front()),
        use);
  }
}

/// After v[i] = u[i-1] and w = 2*v, w[1] would be twice v[2].
void JobBuilder::refuse_lost_subscripts(const Definition& user, const Word& word,
                                        const Definition& field) {
  for (const Symbol& array : survey_.needs_of(field).unsubscripted) {
    const std::optional<ResultInfo> result = composer_.try_describe(array);
    if (!result || std::ranges::all_of(result->dimensions,
                                       [](const DimensionInfo& d) { return d.first == 0; }))
      continue;
    user.fail(ErrorKind::Extent,
              fmt::format("the subscripts of '{0}' start at 0, but those of the array '{1}' in it "
                          "do not; define it with subscripts, as in {0}[i] = 2*{1}[i]",
                          word.text, array.key),
              user.place_of(word));
  }
}

/// An array lines up with the last axes of the line, whichever those are.
void JobBuilder::refuse_other_broadcast(const Definition& definition, const Place& use) {
  const Needs& needs = survey_.needs_of(definition);
  if (!needs.broadcasts || needs.grid.empty() || definition.kind == Definition::Kind::Function)
    return;
  const Grid& own = survey_.grid_of(definition);
  if (std::ranges::equal(own, std::span(grid_).last(std::min(own.size(), grid_.size())))) return;
  throw PlacedError(ErrorKind::Extent,
                    fmt::format("an array in '{}' would line up with other axes here than it does "
                                "alone; give it subscripts, as in u[index({})]",
                                definition.keys.front(), own.back().key),
                    use);
}

/// As for diff(integrate(x), L) after x = 0..L:64. To the library, the points of an axis are fixed.
void JobBuilder::refuse_moving_axis(const Definition& user, Stretch differentiated,
                                    const Word& variable) {
  const Definition* by = workspace_.meaning(user, variable);
  for (const Symbol& axis : grid_) {
    if (by == nullptr || !workspace_.depends(*axis.definition, *by) ||
        !survey_.measures(user, differentiated, *axis.definition))
      continue;
    user.fail(ErrorKind::Type,
              fmt::format("the points of {0} move with {1}, which a derivative cannot follow; take "
                          "a fixed axis, as in s = 0..1:64 and {0} = {1}*s",
                          axis.key, variable.text),
              user.place_of(variable));
  }
}

/// To the library, what is computed beforehand is a constant.
void JobBuilder::refuse_lost_derivatives() const {
  std::vector<const Definition*> precomputed;
  for (const Symbol& symbol : stored_) precomputed.push_back(symbol.definition);
  for (const auto& [key, start] : root_.definition->earlier) {
    if (root_.definition->kind == Definition::Kind::Update) precomputed.push_back(start.get());
  }
  for (const Definition* definition : collected_) {
    for (const Total& total : parts_.at(definition).totals)
      precomputed.push_back(total.expression.get());
  }
  for (const auto& [user, variable] : derivatives_) {
    const Definition* by = workspace_.meaning(*user, *variable);
    for (const Definition* definition : precomputed) {
      // An updated array is one input wherever it stands, so it can be the variable itself.
      const bool is_variable = definition == by && by->kind == Definition::Kind::Update;
      if (is_variable || (by != nullptr && !workspace_.depends(*definition, *by))) continue;
      user->fail(ErrorKind::Type,
                 fmt::format("a sum or an array in '{}' is computed before this line, so it has no "
                             "derivative here; name the axes of a sum, as in sum(f for x)",
                             Definition::name_in(definition->keys.front())),
                 user->place_of(*variable));
    }
  }
}

void JobBuilder::write_all() {
  const Definition& root = *root_.definition;
  collect(root, root.place());
  refuse_lost_derivatives();
  // A user's function of that name then gets another.
  if (root.draws_afresh && root.own_draws() > 0) made_.program.new_key("sum(");
  // These go first, so that results and their axes keep their names.
  for (const Symbol& axis : grid_)
    made_.job.axes.push_back({name_of(axis), composer_.axis_of(*axis.definition)});
  if (!root_.key.empty()) name_of(root_);
  if (root.kind == Definition::Kind::Update) {
    const Field& start = composer_.field_of({root.earlier.at(root_.key).get(), root_.key});
    if (std::ranges::any_of(start.dimensions, [](const Dimension& d) { return d.first != 0; }))
      root.fail(ErrorKind::Extent, "the array that this updates does not start at 0", root.place());
    made_.start = start.array;
    made_.job.inputs.emplace_back(name_of(root_), start.array);
  }
  for (const Symbol& symbol : stored_) {
    if (!stored_names_.contains(symbol)) write_stored(symbol, composer_.field_of(symbol));
  }
  std::vector<const Definition*> drawing = collected_;
  std::erase_if(drawing, [](const Definition* d) { return d->own_draws() == 0; });
  std::ranges::sort(drawing, {}, &Definition::first_draw);
  for (const Definition* definition : drawing) write(*definition);
  write(root);
  for (const auto& [text, user, w] : stand_ins_) made_.program.append(text, *user, {w, w + 1});
}

void JobBuilder::write_stored(const Symbol& symbol, const Field& field) {
  ProgramText& program = made_.program;
  const std::string& name = stored_names_[symbol] = program.new_key(symbol.key);
  if (std::ranges::all_of(field.dimensions, [](const Dimension& d) { return d.first == 0; })) {
    made_.job.inputs.emplace_back(name, field.array);
    return;
  }
  // It holds just the range that was computed, and this gives it its true subscripts again.
  const std::string held = program.new_key(symbol.key);
  made_.job.inputs.emplace_back(held, field.array);
  std::vector<std::string> indices;
  std::vector<std::string> shifted;
  for (const Dimension& dimension : field.dimensions) {
    indices.push_back(program.new_key(fmt::format("{}_{}", name, dimension.name)));
    shifted.push_back(fmt::format("{} - {}", indices.back(), dimension.first));
  }
  program.append(fmt::format("{}[{}] = {}[{}];\n", name, fmt::join(indices, ", "), held,
                             fmt::join(shifted, ", ")),
                 *symbol.definition, symbol.definition->whole());
}

void JobBuilder::write(const Definition& definition) {
  Part& part = parts_[&definition];
  if (std::exchange(part.is_written, true) || !definition.has_text()) return;
  for (const Definition* used : part.uses) write(*used);
  ProgramText& program = made_.program;
  if (const std::size_t draws = definition.own_draws(); draws > 0) {
    // A call draws by its place among the program's calls, so others stand in for those left out.
    for (; draws_ < definition.first_draw; ++draws_)
      program.append(program.new_key("unused") + " = rand();\n");
    draws_ += draws;
  }
  for (const auto& [key, start] : definition.earlier) {
    if (definition.kind != Definition::Kind::Loop) break;
    const Symbol first{start.get(), key};
    const std::string& state = name_of({&definition, key});
    const std::string& value =
        starts_as_stored(definition, *start) ? stored_names_.at(first) : name_of(first);
    program.append(fmt::format("{} = {};\n", state, value), definition, {0, 1});
  }
  write_words(definition);
  program.append(";\n");
}

void JobBuilder::write_words(const Definition& definition) {
  const std::vector<Word>& words = definition.words;
  const std::string_view text = definition.entry->text;
  // The definitions of a line share its seed. So the line's own calls draw afresh along an index
  // that takes one value, as in sum(rand() for k in range(nonce, nonce + 1)).
  std::size_t fresh_until = 0;
  for (std::size_t w = 0; w < words.size();) {
    if (words[w].starts_component) {
      made_.program.append(";\n");
    } else if (w > 0) {
      made_.program.append(text.substr(words[w - 1].end(), words[w].begin - words[w - 1].end()));
    }
    if (definition.draws_afresh && words[w].draws > 0 && w >= fresh_until) {
      made_.program.append("sum(");
      fresh_until = definition.past_bracket(w + 1);
    }
    const Total* total = total_at(parts_[&definition].totals, w);
    const Stretch stretch = total != nullptr ? total->call : Stretch{w, w + 1};
    made_.program.append(total != nullptr ? spell_total(definition, *total) : spell(definition, w),
                         definition, stretch);
    w = stretch.end;
    if (w != fresh_until) continue;
    const std::string nonce = made_.program.new_key("nonce");
    made_.job.inputs.emplace_back(nonce, static_cast<double>(definition.nonce));
    made_.program.append(
        fmt::format(" for {0} in range({1}, {1} + 1))", made_.program.new_key("draw"), nonce));
  }
}

std::string JobBuilder::spell(const Definition& user, std::size_t w) {
  const Word& word = user.words[w];
  if (word.role == Word::Role::Defined) return name_of({&user, word.key()});
  if (const Definition* used = workspace_.meaning(user, word)) {
    const Symbol symbol{used, word.key()};
    return survey_.is_stored(user, w, *used) ? stored_names_.at(symbol) : name_of(symbol);
  }
  if (!parts_[&user].has_other_axes || user.kind == Definition::Kind::Function || !lists_axes(word))
    return std::string(word.text);
  std::vector<std::string> axes;
  for (const Symbol& axis : survey_.grid_of(user))
    axes.push_back(word.text == "indices" ? fmt::format("index({})", name_of(axis))
                                          : name_of(axis));
  if (!word.is_called) return fmt::format("([{}])", fmt::join(axes, ", "));
  if (word.text == "curl" && axes.size() != 3)
    user.fail(ErrorKind::Type, "curl needs three axes", user.place_of(word));
  std::string name = Definition::name_in(made_.program.new_key(word.key()));
  const std::string f = made_.program.new_key("field");
  stand_ins_.push_back(
      {fmt::format("{}({}) = {};\n", name, f, calculus_over(word.text, f, axes)), &user, w});
  return name;
}

std::string JobBuilder::spell_total(const Definition& user, const Total& total) {
  std::string text = made_.program.new_key("total");
  made_.job.inputs.push_back(
      as_scalar_input(text, composer_.field_of({total.expression.get()}).array));
  // Later calls of rand must keep their places.
  for (std::size_t draw = 0; draw < user.draws(total.call); ++draw)
    text = fmt::format("(1 ? {} : rand())", text);
  return text;
}

const std::string& JobBuilder::name_of(Symbol symbol) {
  // The statements that build up one array share its name.
  while (symbol.definition->kind == Definition::Kind::Assignment &&
         !symbol.definition->earlier.empty())
    symbol.definition = symbol.definition->earlier.begin()->second.get();
  const auto [found, is_new] = names_.try_emplace(symbol);
  std::string& name = found->second;
  if (!is_new) return name;
  name = Definition::name_in(made_.program.new_key(symbol.key));
  if (const std::optional<Array>& value = symbol.definition->value) {
    const bool is_scalar = symbol.definition->kind == Definition::Kind::Scalar;
    made_.job.inputs.push_back(is_scalar ? as_scalar_input(name, *value) : Input(name, *value));
  }
  return name;
}

}  // namespace gridjit::console
