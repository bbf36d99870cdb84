# Runs as a wheel is installed. It copies `library`, as `soname`, and what that needs into the package.
set(folder $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/gridjit/libs)
file(MAKE_DIRECTORY ${folder}/licenses)

# Debian keeps each package's licence in a known place.
function(carry_license file)
  execute_process(COMMAND dpkg-query --search *${file} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX REPLACE ":.*" "" owner "${owner}")
  if(EXISTS /usr/share/doc/${owner}/copyright)
    file(COPY_FILE /usr/share/doc/${owner}/copyright ${folder}/licenses/${owner}.txt)
  endif()
endfunction()

# The C and C++ runtimes stay behind: the rest of the process needs the machine's own.
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${library} RESOLVED_DEPENDENCIES_VAR needed
     PRE_EXCLUDE_REGEXES "^(ld-linux|lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so)")
file(COPY_FILE ${library} ${folder}/${soname})
carry_license(${linked_in})

# Under their own names they would stand in for the copies of Numba or PyTorch, or those for them.
set(carried ${folder}/${soname})
set(renamings)
foreach(file ${needed})
  cmake_path(GET file FILENAME name)
  string(REGEX REPLACE "^lib" "libgridjit-" renamed ${name})
  file(COPY_FILE ${file} ${folder}/${renamed})
  execute_process(COMMAND ${patchelf} --set-soname ${renamed} ${folder}/${renamed} COMMAND_ERROR_IS_FATAL ANY)
  list(APPEND carried ${folder}/${renamed})
  list(APPEND renamings --replace-needed ${name} ${renamed})
  carry_license(/${name})
endforeach()
execute_process(COMMAND ${patchelf} ${renamings} ${carried} COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${patchelf} --force-rpath --set-rpath $ORIGIN ${carried} COMMAND_ERROR_IS_FATAL ANY)
