// Rewrites muparser's bytecode as a gridjit formula. It is part of gridjit/muparser.hpp, and no
// interface of its own.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <muParser.h>

namespace gridjit::detail {

inline constexpr const char* kMuIrregular = "its bytecode is irregular";

struct MuTranslation {
  struct Call {
    std::string name;  ///< The host's.
    mu::generic_callable_type callable;
    int count;  ///< Of its arguments; negative if it takes them as an array.
  };

  std::string problem{};  ///< Why there is no formula.
  /// Statements in the variables v0, v1, ... and the functions f0, f1, ...
  std::string statements{};
  std::vector<double*> variables{};
  std::vector<Call> calls{};
  /// The variables that the functions g0, g1, ... read once a callback may have set them.
  std::vector<double*> read_late{};
  std::vector<std::string> results{};
  std::map<double*, std::string> assigned{};

  std::string last_call = "0";

  /// The last callback, if there is one, then the results, and then the assigned values.
  [[nodiscard]] std::string as_vector() const {
    std::string text = statements + "[";
    if (!calls.empty()) text += last_call + ",";
    for (const std::string& result : results) text += result + ",";
    for (const auto& [variable, value] : assigned) text += value + ",";
    text.back() = ']';
    return text;
  }
};

inline std::vector<std::string> numbered(const char* prefix, std::size_t count) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < count; ++i) names.push_back(prefix + std::to_string(i));
  return names;
}

/// Every value gets a local of its own, so nothing nests, and no name of the host's appears.
class MuTranslator {
 public:
  /// `parser` has parsed its formula. If it `orders_calls`, each callback first takes two more
  /// arguments: the call before, and whether its branch is taken. So none is moved, merged or
  /// dropped. A variable that follows a callback is read by a call in the same chain, so
  /// `set(1) + x` becomes `t0 = f0(0, 1, 1); t1 = g0(t0); t0 + t1`.
  MuTranslator(const mu::Parser& parser, bool orders_calls)
      : parser_(parser), orders_calls_(orders_calls) {}

  MuTranslation run() && {
    for (const mu::SToken* token = parser_.GetByteCode().GetBase();
         token->Cmd != mu::cmEND && made_.problem.empty(); ++token)
      take(*token);
    made_.results = std::move(stack_);
    if (!made_.problem.empty()) return std::move(made_);
    if (std::cmp_not_equal(made_.results.size(), parser_.GetNumResults()) || !choices_.empty())
      give_up(kMuIrregular);
    if (!made_.calls.empty() && !made_.assigned.empty())
      give_up("it assigns to variables that a callback might read");
    return std::move(made_);
  }

 private:
  struct Choice {
    std::string condition;
    std::size_t depth;
    std::map<double*, std::string> assigned;  ///< Before it, and then after its first side.
    std::string first{};
  };

  /// By address, what muparser's own functions mean, with @ and $ for the arguments.
  static const std::map<void*, std::string>& meanings() {
    static const auto* const table = [] {
      const std::map<std::string, std::string> own{{"asinh", "log(@+sqrt(@*@+1))"},
                                                   {"acosh", "log(@+sqrt(@*@-1))"},
                                                   {"atanh", "0.5*log((1+@)/(1-@))"},
                                                   {"abs", "@>=0?@:-@"},
                                                   {"rint", "floor(@+0.5)"},
                                                   {"sign", "@<0?-1:@>0"},
                                                   {"atan2", "atan2(@,$)"},
                                                   {"min", "$<@?$:@"},
                                                   {"max", "@<$?$:@"},
                                                   {"sum", "sum"},
                                                   {"avg", "avg"}};
      const std::string alike =
          " sin cos tan asin acos atan sinh cosh tanh log ln log2 log10 exp sqrt ";
      auto* const found = new std::map<void*, std::string>;
      mu::Parser plain;
      for (const auto& [name, callback] : plain.GetFunDef()) {
        if (own.contains(name)) (*found)[callback.GetAddr()] = own.at(name);
        if (alike.find(" " + name + " ") != std::string::npos)
          (*found)[callback.GetAddr()] = name + "(@)";
      }
      double x = 0;
      plain.DefineVar("x", &x);
      plain.EnableOptimizer(false);
      for (const std::string sign : {"-", "+"}) {
        plain.SetExpr(sign + "x");
        plain.Eval();
        const mu::SToken& token = plain.GetByteCode().GetBase()[1];
        if (token.Cmd == mu::cmFUNC)
          (*found)[reinterpret_cast<void*>(token.Fun.cb._pRawFun)] = sign + "@";
      }
      return found;
    }();
    return *table;
  }

  static std::string literal(double value) {
    if (std::isnan(value)) return "nan";
    std::array<char, 32> digits{};
    char* end = std::to_chars(digits.data(), digits.data() + digits.size(), value,
                              std::chars_format::scientific)
                    .ptr;
    return "(" + std::string(digits.data(), end) + ")";
  }

  void give_up(const std::string& why) {
    if (made_.problem.empty()) made_.problem = why;
  }

  std::string define(const std::string& pattern, const std::string& first = {},
                     const std::string& second = {}) {
    std::string local = "t" + std::to_string(locals_++);
    made_.statements += local + "=";
    for (const char c : pattern)
      made_.statements += c == '@' ? first : c == '$' ? second : std::string(1, c);
    made_.statements += ';';
    return local;
  }

  std::vector<std::string> pop(std::size_t count) {
    if (count > stack_.size()) {
      give_up(kMuIrregular);
      return std::vector<std::string>(count);
    }
    std::vector<std::string> top(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return top;
  }

  std::string read(double* variable, const std::map<double*, std::string>& assigned) {
    if (variable == nullptr) give_up("a variable is not defined");
    if (const auto found = assigned.find(variable); found != assigned.end()) return found->second;
    if (!orders_calls_ || made_.calls.empty()) return "v" + place_of(variable, made_.variables);
    std::string& value = read_since_call_[variable];
    if (value.empty()) {
      value = define("g" + place_of(variable, made_.read_late) + "(@)", made_.last_call);
      made_.last_call = value;
    }
    return value;
  }

  static std::string place_of(double* variable, std::vector<double*>& known) {
    const auto place = std::ranges::find(known, variable) - known.begin();
    if (place == std::ssize(known)) known.push_back(variable);
    return std::to_string(place);
  }

  void take(const mu::SToken& token) {
    const auto of_variable = [&](const std::string& pattern) {
      stack_.push_back(define(pattern, read(token.Val.ptr, made_.assigned)));
    };
    const auto binary = [&](const char* pattern) {
      const std::vector<std::string> operands = pop(2);
      stack_.push_back(define(pattern, operands[0], operands[1]));
    };
    switch (token.Cmd) {
      case mu::cmVAL: return stack_.push_back(literal(token.Val.data2));
      case mu::cmVAR: return stack_.push_back(read(token.Val.ptr, made_.assigned));
      case mu::cmVARPOW2: return of_variable("@*@");
      case mu::cmVARPOW3: return of_variable("@*@*@");
      case mu::cmVARPOW4: return of_variable("@*@*@*@");
      case mu::cmVARMUL:
        return of_variable((token.Val.data == 1 ? "@+" : "@*" + literal(token.Val.data) + "+") +
                           literal(token.Val.data2));
      case mu::cmLE: return binary("@<=$");
      case mu::cmGE: return binary("@>=$");
      case mu::cmNEQ: return binary("@!=$");
      case mu::cmEQ: return binary("@==$");
      case mu::cmLT: return binary("@<$");
      case mu::cmGT: return binary("@>$");
      case mu::cmADD: return binary("@+$");
      case mu::cmSUB: return binary("@-$");
      case mu::cmMUL: return binary("@*$");
      case mu::cmDIV: return binary("@/$");
      case mu::cmPOW: return binary("pow(@,$)");
      case mu::cmLAND: return binary("@&&$");
      case mu::cmLOR: return binary("@||$");
      case mu::cmASSIGN:
        if (token.Oprt.ptr == nullptr) give_up("a variable is not defined");
        return stack_.push_back(made_.assigned[token.Oprt.ptr] = pop(2)[1]);
      case mu::cmIF: {
        const std::string condition = pop(1)[0];
        return choices_.push_back({condition, stack_.size(), made_.assigned});
      }
      case mu::cmELSE:
      case mu::cmENDIF: return end_side(token.Cmd == mu::cmENDIF);
      case mu::cmFUNC: return call(token.Fun.cb, token.Fun.argc);
      case mu::cmFUNC_STR: return give_up("it has a string");
      case mu::cmFUNC_BULK: return give_up("it has a bulk function");
      default: return give_up("it has an operation that gridjit does not know");
    }
  }

  void end_side(bool is_last) {
    if (choices_.empty() || stack_.size() != choices_.back().depth + 1)
      return give_up(kMuIrregular);
    Choice& choice = choices_.back();
    if (!is_last) {
      choice.first = pop(1)[0];
      return choice.assigned.swap(made_.assigned);
    }
    const std::string pattern = choice.condition + "?@:$";
    stack_.back() = define(pattern, choice.first, stack_.back());
    std::map<double*, std::string> merged = choice.assigned;
    merged.insert(made_.assigned.begin(), made_.assigned.end());
    for (auto& [variable, value] : merged) {
      const std::string first = read(variable, choice.assigned);
      const std::string second = read(variable, made_.assigned);
      if (first != second) value = define(pattern, first, second);
    }
    made_.assigned = std::move(merged);
    choices_.pop_back();
  }

  void call(const mu::generic_callable_type& callable, int count) {
    const std::vector<std::string> arguments = pop(static_cast<std::size_t>(std::abs(count)));
    const auto known = meanings().find(reinterpret_cast<void*>(callable._pRawFun));
    if (known == meanings().end() || arguments.empty())
      return call_host(callable, count, arguments);
    const std::string& meaning = known->second;
    if (count > 0) {
      return stack_.push_back(define(meaning, arguments.front(), arguments.back()));
    }
    const bool adds = meaning == "sum" || meaning == "avg";
    std::string total = adds ? define("0+@", arguments[0]) : arguments[0];
    for (std::size_t i = 1; i < arguments.size(); ++i)
      total = define(adds ? "@+$" : meaning, total, arguments[i]);
    stack_.push_back(meaning == "avg" ? define("@/$", total, literal(-count)) : total);
  }

  void call_host(const mu::generic_callable_type& callable, int count,
                 const std::vector<std::string>& arguments) {
    const mu::funmap_type& defined = parser_.GetFunDef();
    const auto found = std::ranges::find_if(defined, [&](const auto& entry) {
      return entry.second.GetAddr() == reinterpret_cast<void*>(callable._pRawFun) &&
             entry.second.GetUserData() == callable._pUserData;
    });
    if (found == defined.end()) return give_up("it has a custom operator");
    std::string is_taken = "1";
    for (const Choice& choice : choices_)
      is_taken = define(choice.first.empty() ? "@&&$" : "@&&!$", is_taken, choice.condition);
    std::string list = orders_calls_ ? made_.last_call + "," + is_taken + "," : "";
    for (const std::string& argument : arguments)
      list += (orders_calls_ ? define("@?$:0", is_taken, argument) : argument) + ",";
    list = list.substr(0, list.size() - 1);
    stack_.push_back(made_.last_call =
                         define("f" + std::to_string(made_.calls.size()) + "(@)", list));
    made_.calls.push_back({found->first, callable, count});
    read_since_call_.clear();
  }

  const mu::Parser& parser_;
  bool orders_calls_;
  MuTranslation made_;
  std::vector<std::string> stack_;
  std::vector<Choice> choices_;
  std::map<double*, std::string> read_since_call_;
  std::size_t locals_ = 0;
};

}  // namespace gridjit::detail
