#include "interactive/console.hpp"

int gridjit::console::run_console() { return 0; }
