// Compiles only in the standard that the host should be left with.
#include <cstring>

#include <gridjit/gridjit.h>

static_assert(__cplusplus == STANDARD, "the target has changed the host's standard");

int main() { return std::strcmp(gridjit_version(), GRIDJIT_VERSION) == 0 ? 0 : 1; }
