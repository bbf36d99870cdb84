# Joins the Fortran modules into the one file that hosts compile, in which each follows those that it uses.
set(GRIDJIT_FORTRAN_SOURCE ${PROJECT_BINARY_DIR}/fortran/gridjit.f90)

function(gridjit_append_fortran file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/fortran/${file})
  file(READ ${PROJECT_SOURCE_DIR}/fortran/${file} text)
  string(CONFIGURE "${text}" text @ONLY)
  set(joined "${joined}${text}\n" PARENT_SCOPE)
endfunction()

block()
  set(joined "")
  foreach(name c outcomes handles layouts settings gathering calls axes arrays engines functions batches boxes)
    gridjit_append_fortran(${name}.f90)
  endforeach()
  set(names real32 real64 complex64 complex128 int8 int16 int32 int64 logical8 logical16 logical32 logical64 array)
  set(types "real(c_float)" "real(c_double)" "complex(c_float)" "complex(c_double)"
            "integer(c_int8_t)" "integer(c_int16_t)" "integer(c_int32_t)" "integer(c_int64_t)"
            "logical(c_bool)" "logical(int16)" "logical(int32)" "logical(int64)" "type(gridjit_array)")
  foreach(name type IN ZIP_LISTS names types)
    gridjit_append_fortran(outs.f90.in)
  endforeach()
  gridjit_append_fortran(gridjit.f90)
  file(CONFIGURE OUTPUT ${GRIDJIT_FORTRAN_SOURCE} CONTENT "@joined@" @ONLY)
endblock()
