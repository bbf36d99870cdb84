// Finds the types of a call's arguments.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <gridjit/axis.hpp>

#include "engine/hir/signature.hpp"

namespace gridjit::api {

/// By result; null where there is none.
std::vector<const View*> match_outs(const std::vector<std::string>& results,
                                    const Options& options);

/// An input that is null counts as a real scalar.
hir::Signature signature_of(const Axes& axes, std::span<const Input* const> inputs,
                            const std::vector<std::string>& results,
                            std::span<const View* const> outs, const Options& options,
                            bool has_colon);

/// Equal only for equal signatures of one formula.
std::string key_of(const hir::Signature& signature);

}  // namespace gridjit::api
