// Marks what libgridjit exports. Everything else, LLVM included, stays hidden.
#pragma once

#define GRIDJIT_API __attribute__((visibility("default")))
