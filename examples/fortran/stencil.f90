! From Fortran: fills an array, takes its Laplacian, and calls a function of one point.
! Subscripts in a formula are in Fortran's order, but count from 0.
program stencil
  use, intrinsic :: iso_fortran_env, only: real64
  use gridjit
  implicit none

  character(*), parameter :: formula = "x^2 + y^3"
  real(real64) :: u(6, 4), v(6, 4), total
  type(gridjit_engine) :: engine
  type(gridjit_axis) :: x, y
  type(gridjit_function) :: at
  character(200) :: message
  integer :: status

  call gridjit_engine_create(engine)
  call gridjit_linspace(1d0, 6d0, size(u, 1), x)
  call gridjit_linspace(1d0, 4d0, size(u, 2), y)
  call gridjit_eval(engine, formula, u, "x", x, "y", y)

  ! The edges are outside the range of i and j, and keep their zeros.
  v = 0
  call gridjit_eval(engine, "v[i,j] = (u[i-1,j] + u[i+1,j] + u[i,j-1] + u[i,j+1] - 4*u[i,j])/h^2", v, "u", u, "h", 1d0)
  print '(6f6.1)', v
  call gridjit_eval(engine, "sum(row)", total, "row", v(2, :))

  ! Without stat, this would stop the program.
  call gridjit_eval(engine, "sine(u)", v, "u", u, stat=status, errmsg=message)
  print '(a)', trim(message)

  call gridjit_function_create(engine, formula, "x, y", at)
  if (.not. abs(u(5, 2) - 33) + abs(gridjit_value(at, [5d0, 2d0]) - 33) <= 0) error stop "the field is wrong"
  if (.not. sum(abs(v(2:5, 2) - 14) + abs(v(2:5, 3) - 20)) + abs(sum(v) - 136) <= 0) error stop "the Laplacian is wrong"
  if (.not. abs(total - 34) <= 0 .or. status /= GRIDJIT_ERROR_NAME) error stop "the sum or the status is wrong"

  call gridjit_free(at)
  call gridjit_free(y)
  call gridjit_free(x)
  call gridjit_free(engine)
end program
