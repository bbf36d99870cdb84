// Refuses names that mean nothing, and inputs that a program cannot take.
#pragma once

#include <string_view>
#include <vector>

#include "engine/names/names.hpp"

namespace gridjit::names {

/// Refuses an input that the program does not use, if it would have changed what the program
/// means had it been declared.
void check_undeclared_input(const frontend::Syntax& syntax, const Names& names,
                            std::string_view input);

/// Reports that input number `input` has no value. `given` are the names that do.
[[noreturn]] void refuse_missing_input(const frontend::Syntax& syntax, const Names& names,
                                       std::size_t input, std::vector<std::string_view> given);

/// The cause for `ErrorCode::UnknownName`. It offers the nearest of the `known` names, or else the
/// `remedy`, such as "define it first".
GRIDJIT_API std::string explain_unknown_name(std::string_view name,
                                             const std::vector<std::string_view>& known,
                                             std::string_view remedy);
/// The cause for `ErrorCode::UnknownFunction`. `own` are the functions that are not built in.
GRIDJIT_API std::string explain_unknown_function(std::string_view name, bool names_value,
                                                 const std::vector<std::string_view>& own);

/// The cause for a call of a built-in whose name a value has too. It is empty unless physics so
/// often gives a value that name that a product is as likely, as in `k0(n - 1)`.
GRIDJIT_API std::string explain_ambiguous_call(std::string_view name);

/// For a name with a point in it, which no input can have.
[[noreturn]] void refuse_prefixed_value(const frontend::Syntax& syntax, frontend::Span name);

[[noreturn]] void refuse_definition(const frontend::Syntax& syntax, frontend::Span name,
                                    std::string_view role);
/// For a local that has the name of an array input which nothing reads.
[[noreturn]] void refuse_unread_input(const frontend::Syntax& syntax, frontend::Span local);
/// For a local of a loop's body, where it is used outside the loop or above its definition.
[[noreturn]] void refuse_valueless(const frontend::Syntax& syntax, frontend::Span name);
/// The same for a block's local that hides another name.
[[noreturn]] void refuse_outer_state(const frontend::Syntax& syntax, frontend::Span name);

/// For a name that a later statement of its block defines.
[[noreturn]] void refuse_early_use(const frontend::Syntax& syntax, frontend::Span name);

}  // namespace gridjit::names
