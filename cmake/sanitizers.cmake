# The check of virtual calls needs type information that the library hides.
set(flags -fsanitize=${GRIDJIT_SANITIZERS} -fno-sanitize=vptr -fno-sanitize-recover=all -fno-omit-frame-pointer)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
add_link_options("$<$<LINK_LANGUAGE:CXX>:${flags}>")
