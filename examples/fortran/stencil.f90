! From Fortran: fills a column-major array, takes its Laplacian, and calls a function of one point.
! Subscripts in a formula count from 0, and are in the order of Fortran's.
module gridjit
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int), parameter :: gridjit_float64 = 10, gridjit_order_f = 1

  type, bind(c) :: gridjit_view
    type(c_ptr) :: data
    integer(c_int) :: dtype, rank
    type(c_ptr) :: shape
    integer(c_int) :: order = gridjit_order_f
    type(c_ptr) :: byte_strides = c_null_ptr, device = c_null_ptr
    integer(c_size_t) :: struct_size = 0
  end type

  type, bind(c) :: gridjit_function_code
    integer(c_size_t) :: parameter_count, result_count
    type(c_funptr) :: of_arrays, of_scalars
    integer(c_size_t) :: struct_size
  end type

  interface
    integer(c_int) function gridjit_engine_create(options, engine) bind(c)
      import
      type(c_ptr), value :: options
      type(c_ptr), intent(out) :: engine
    end function
    integer(c_int) function gridjit_linspace(a, b, n, axis) bind(c)
      import
      real(c_double), value :: a, b
      integer(c_int64_t), value :: n
      type(c_ptr), intent(out) :: axis
    end function
    integer(c_int) function gridjit_arguments_create(arguments) bind(c)
      import
      type(c_ptr), intent(out) :: arguments
    end function
    integer(c_int) function gridjit_set_axis(arguments, name, axis) bind(c)
      import
      type(c_ptr), value :: arguments, axis
      character(kind=c_char), intent(in) :: name(*)
    end function
    integer(c_int) function gridjit_set_array(arguments, name, view) bind(c)
      import
      type(c_ptr), value :: arguments
      character(kind=c_char), intent(in) :: name(*)
      type(gridjit_view), intent(in) :: view
    end function
    integer(c_int) function gridjit_set_out(arguments, name, view) bind(c)
      import
      type(c_ptr), value :: arguments, name
      type(gridjit_view), intent(in) :: view
    end function
    integer(c_int) function gridjit_eval(engine, formula, arguments, result) bind(c)
      import
      type(c_ptr), value :: engine, arguments, result
      character(kind=c_char), intent(in) :: formula(*)
    end function
    integer(c_int) function gridjit_function_create(engine, formula, count, parameters, options, made) bind(c)
      import
      type(c_ptr), value :: engine, options
      character(kind=c_char), intent(in) :: formula(*)
      integer(c_size_t), value :: count
      type(c_ptr), intent(in) :: parameters(*)
      type(c_ptr), intent(out) :: made
    end function
    type(c_ptr) function gridjit_function_get_code(made) bind(c)
      import
      type(c_ptr), value :: made
    end function
    type(c_ptr) function gridjit_error_message() bind(c)
      import
    end function
    subroutine gridjit_free(object) bind(c)
      import
      type(c_ptr), value :: object
    end subroutine
    subroutine puts(text) bind(c)
      import
      type(c_ptr), value :: text
    end subroutine
  end interface

contains

  subroutine check(status)
    integer(c_int), intent(in) :: status
    if (status == 0) return
    call puts(gridjit_error_message())
    error stop
  end subroutine
end module

program stencil
  use gridjit
  implicit none

  abstract interface
    real(c_double) function of_two(x, y) bind(c)
      import
      real(c_double), value :: x, y
    end function
  end interface

  character(*), parameter :: formula = "x^2 + y^3"//c_null_char
  ! They change in calls that do not name them, which the compiler must be told.
  real(c_double), target, volatile :: u(6, 4), v(6, 4)
  integer(c_int64_t), target :: extents(2)
  character(2, kind=c_char), target :: x_name = "x"//c_null_char, y_name = "y"//c_null_char
  type(c_ptr) :: engine, x, y, arguments, made
  type(gridjit_function_code), pointer :: code
  procedure(of_two), pointer :: at

  extents = shape(u, c_int64_t)
  call check(gridjit_engine_create(c_null_ptr, engine))
  call check(gridjit_linspace(1d0, 6d0, extents(1), x))
  call check(gridjit_linspace(1d0, 4d0, extents(2), y))
  call check(gridjit_arguments_create(arguments))
  call check(gridjit_set_axis(arguments, x_name, x))
  call check(gridjit_set_axis(arguments, y_name, y))
  call check(gridjit_set_out(arguments, c_null_ptr, view_of(u)))
  call check(gridjit_eval(engine, formula, arguments, c_null_ptr))

  v = 0
  call check(gridjit_set_array(arguments, "u"//c_null_char, view_of(u)))
  call check(gridjit_set_out(arguments, c_null_ptr, view_of(v)))
  call check(gridjit_eval(engine, "v[i,j] = u[i-1,j] + u[i+1,j] + u[i,j-1] + u[i,j+1] - 4*u[i,j]"//c_null_char, &
                          arguments, c_null_ptr))

  call check(gridjit_function_create(engine, formula, 2_c_size_t, [c_loc(x_name), c_loc(y_name)], c_null_ptr, made))
  call c_f_pointer(gridjit_function_get_code(made), code)
  call c_f_procpointer(code%of_scalars, at)

  print '(6f6.1)', v
  if (.not. abs(u(5, 2) - 33) + abs(at(5d0, 2d0) - 33) <= 0) error stop "the field is wrong"
  if (.not. sum(abs(v(2:5, 2) - 14) + abs(v(2:5, 3) - 20)) + abs(sum(v) - 136) <= 0) error stop "the Laplacian is wrong"

  call gridjit_free(made)
  call gridjit_free(arguments)
  call gridjit_free(y)
  call gridjit_free(x)
  call gridjit_free(engine)

contains

  type(gridjit_view) function view_of(array)
    real(c_double), target :: array(:, :)
    view_of = gridjit_view(c_loc(array), gridjit_float64, 2, c_loc(extents))
    view_of%struct_size = c_sizeof(view_of)
  end function
end program
