// The whole C++ interface of gridjit.
#pragma once

#include <gridjit/array.hpp>
#include <gridjit/axis.hpp>
#include <gridjit/definitions.hpp>
#include <gridjit/description.hpp>
#include <gridjit/device.hpp>
#include <gridjit/dtype.hpp>
#include <gridjit/engine.hpp>
#include <gridjit/error.hpp>
#include <gridjit/event.hpp>
#include <gridjit/function.hpp>
#include <gridjit/info.hpp>
#include <gridjit/operands.hpp>
#include <gridjit/options.hpp>
#include <gridjit/split.hpp>
#include <gridjit/view.hpp>
