! Axes. A count or a position is an integer of any kind.
module gridjit_axes
  use, intrinsic :: iso_c_binding
  use gridjit_c
  use gridjit_handles
  use gridjit_layouts
  use gridjit_outcomes
  implicit none
  private
  public :: gridjit_linspace, gridjit_cells, gridjit_periodic, gridjit_geomspace, gridjit_range, gridjit_axis_create, &
            gridjit_axis_window, gridjit_axis_read

contains

  subroutine gridjit_linspace(a, b, n, axis, stat, errmsg)
    real(c_double), intent(in) :: a, b
    class(*), intent(in) :: n
    type(gridjit_axis), intent(out) :: axis
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call space_points(c_gridjit_linspace, a, b, n, axis, stat, errmsg)
  end subroutine

  subroutine gridjit_cells(a, b, n, axis, stat, errmsg)
    real(c_double), intent(in) :: a, b
    class(*), intent(in) :: n
    type(gridjit_axis), intent(out) :: axis
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call space_points(c_gridjit_cells, a, b, n, axis, stat, errmsg)
  end subroutine

  subroutine gridjit_periodic(a, b, n, axis, stat, errmsg)
    real(c_double), intent(in) :: a, b
    class(*), intent(in) :: n
    type(gridjit_axis), intent(out) :: axis
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call space_points(c_gridjit_periodic, a, b, n, axis, stat, errmsg)
  end subroutine

  subroutine gridjit_geomspace(a, b, n, axis, stat, errmsg)
    real(c_double), intent(in) :: a, b
    class(*), intent(in) :: n
    type(gridjit_axis), intent(out) :: axis
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call space_points(c_gridjit_geomspace, a, b, n, axis, stat, errmsg)
  end subroutine

  subroutine space_points(make, a, b, n, axis, stat, errmsg)
    procedure(c_gridjit_linspace) :: make
    real(c_double), intent(in) :: a, b
    class(*), intent(in) :: n
    type(gridjit_axis), intent(out) :: axis
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: so_far
    integer(c_int64_t) :: points
    call read_integer(so_far, "n", n, points)
    if (.not. failed(so_far)) call note(so_far, make(a, b, points, axis%handle))
    call report(so_far, stat, errmsg)
  end subroutine

  subroutine gridjit_range(n, axis, stat, errmsg)
    class(*), intent(in) :: n
    type(gridjit_axis), intent(out) :: axis
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: so_far
    integer(c_int64_t) :: points
    call read_integer(so_far, "n", n, points)
    if (.not. failed(so_far)) call note(so_far, c_gridjit_range(points, axis%handle))
    call report(so_far, stat, errmsg)
  end subroutine

  subroutine gridjit_axis_create(coordinates, axis, stat, errmsg)
    real(c_double), intent(in) :: coordinates(:)
    type(gridjit_axis), intent(out) :: axis
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: so_far
    call note(so_far, c_gridjit_axis_create(coordinates, size(coordinates, kind=c_int64_t), axis%handle))
    call report(so_far, stat, errmsg)
  end subroutine

  ! Positions lo to hi - 1, counted from 0 as in a formula.
  subroutine gridjit_axis_window(axis, lo, hi, window, stat, errmsg)
    type(gridjit_axis), intent(in) :: axis
    class(*), intent(in) :: lo, hi
    type(gridjit_axis), intent(out) :: window
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: so_far
    integer(c_int64_t) :: first, past
    call read_integer(so_far, "lo", lo, first)
    call read_integer(so_far, "hi", hi, past)
    if (.not. failed(so_far)) call note(so_far, c_gridjit_axis_window(axis%handle, first, past, window%handle))
    call report(so_far, stat, errmsg)
  end subroutine

  subroutine gridjit_axis_read(axis, coordinates, stat, errmsg)
    type(gridjit_axis), intent(in) :: axis
    real(c_double), allocatable, intent(out) :: coordinates(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: so_far
    integer(c_int64_t) :: points
    call note(so_far, c_gridjit_axis_size(axis%handle, points))
    if (.not. failed(so_far)) then
      allocate (coordinates(points))
      call note(so_far, c_gridjit_axis_read(axis%handle, 0_c_int64_t, points, coordinates))
    end if
    call report(so_far, stat, errmsg)
  end subroutine
end module
