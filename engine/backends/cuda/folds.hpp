// The CUDA source that both kinds of folding kernel share.
#pragma once

#include <string>
#include <string_view>

#include "engine/step/step.hpp"

namespace gridjit::cuda {

/// Declares a type for each fold, and `add_term`, `add_error` and `deliver` for them all.
std::string_view declare_folds();

std::string type_of_fold(step::Fold fold);
/// The total of no terms, as an expression of that type.
std::string identity_of(const step::Step& step, const step::Sink& sink);

}  // namespace gridjit::cuda
