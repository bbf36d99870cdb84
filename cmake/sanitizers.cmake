# The check of virtual calls needs type information that the library hides.
set(flags -fsanitize=${GRIDJIT_SANITIZERS} -fno-sanitize=vptr -fno-sanitize-recover=all -fno-omit-frame-pointer)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
add_link_options("$<$<LINK_LANGUAGE:CXX>:${flags}>")
# clang instruments the code that picks a version, which runs before ThreadSanitizer is ready.
if(GRIDJIT_SANITIZERS MATCHES thread)
  add_compile_definitions(GRIDJIT_MULTIVERSION=)
endif()
