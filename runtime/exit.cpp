// The library's static objects, and those of its LLVM, are never destroyed. A host's own
// destructors and threads may thus compile and evaluate while the process exits. The linker sends
// the library's registrations of destructors here.

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the linker's name.
extern "C" [[gnu::used]] int __wrap___cxa_atexit(void (* /*destroy*/)(void*), void* /*object*/,
                                                 void* /*library*/) {
  return 0;
}
