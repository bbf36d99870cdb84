# What a wheel holds besides the Python files: the module, the library, and the libraries it needs.
find_program(GRIDJIT_PATCHELF patchelf REQUIRED NO_CACHE)
install(TARGETS gridjit-python LIBRARY DESTINATION gridjit)
install(CODE "
  set(library \"$<TARGET_FILE:gridjit>\")
  set(soname \"$<TARGET_SONAME_FILE_NAME:gridjit>\")
  set(patchelf \"${GRIDJIT_PATCHELF}\")
  set(linked_in \"${LLVM_TOOLS_BINARY_DIR}/llvm-config\")
  include(\"${CMAKE_CURRENT_LIST_DIR}/carry_libraries.cmake\")")
