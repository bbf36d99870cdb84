! A function of one point, at many points in one call.
module gridjit_batches
  use, intrinsic :: iso_c_binding
  use gridjit_c
  use gridjit_handles
  use gridjit_outcomes
  implicit none
  private
  public :: gridjit_batch, gridjit_compile_batch, gridjit_values

  interface gridjit_values
    module procedure values_of_points
  end interface

contains

  ! Each argument is an array as long as the outs, or a scalar that the points share.
  subroutine gridjit_batch(f, out, &
      argument1, argument2, argument3, argument4, argument5, argument6, &
      argument7, argument8, argument9, argument10, argument11, argument12, out2, out3, out4, stat, errmsg)
    type(gridjit_function), intent(in) :: f
    real(c_double), intent(inout), target :: out(:)
    real(c_double), intent(in), target, optional :: argument1(..), argument2(..), argument3(..), argument4(..), &
      argument5(..), argument6(..), argument7(..), argument8(..), argument9(..), argument10(..), argument11(..), &
      argument12(..)
    real(c_double), intent(inout), target, optional :: out2(:), out3(:), out4(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: so_far
    type(c_gridjit_column) :: arguments(12), results(4)
    integer :: argument_count, result_count

    argument_count = 0
    if (present(argument1)) call add(arguments, argument_count, 1, argument1)
    if (present(argument2)) call add(arguments, argument_count, 2, argument2)
    if (present(argument3)) call add(arguments, argument_count, 3, argument3)
    if (present(argument4)) call add(arguments, argument_count, 4, argument4)
    if (present(argument5)) call add(arguments, argument_count, 5, argument5)
    if (present(argument6)) call add(arguments, argument_count, 6, argument6)
    if (present(argument7)) call add(arguments, argument_count, 7, argument7)
    if (present(argument8)) call add(arguments, argument_count, 8, argument8)
    if (present(argument9)) call add(arguments, argument_count, 9, argument9)
    if (present(argument10)) call add(arguments, argument_count, 10, argument10)
    if (present(argument11)) call add(arguments, argument_count, 11, argument11)
    if (present(argument12)) call add(arguments, argument_count, 12, argument12)
    result_count = 0
    call add(results, result_count, 1, out)
    if (present(out2)) call add(results, result_count, 2, out2)
    if (present(out3)) call add(results, result_count, 3, out3)
    if (present(out4)) call add(results, result_count, 4, out4)
    call run_batch(so_far, f, size(out, kind=c_size_t), arguments(:argument_count), results(:result_count))
    call report(so_far, stat, errmsg)
  contains
    subroutine add(columns, count, place, values)
      type(c_gridjit_column), intent(inout) :: columns(:)
      integer, intent(inout) :: count
      integer, intent(in) :: place
      real(c_double), target :: values(..)
      count = count + 1
      if (count /= place) call refuse(so_far, "an array of the batch is left out, or is not allocated")
      call find_column(so_far, values, size(out, kind=c_size_t), columns(count))
    end subroutine
  end subroutine

  ! For counts that are known only at run time: arguments(:, i) and results(:, i) are those of point i.
  subroutine values_of_points(f, arguments, results, stat, errmsg)
    type(gridjit_function), intent(in) :: f
    real(c_double), intent(in), target :: arguments(:, :)
    real(c_double), intent(inout), target :: results(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: so_far
    type(c_gridjit_column) :: read_from(size(arguments, 1)), written_to(size(results, 1))
    integer :: i

    do i = 1, size(read_from)
      call find_column(so_far, arguments(i, :), size(results, 2, c_size_t), read_from(i))
    end do
    do i = 1, size(written_to)
      call find_column(so_far, results(i, :), size(results, 2, c_size_t), written_to(i))
    end do
    call run_batch(so_far, f, size(results, 2, c_size_t), read_from, written_to)
    call report(so_far, stat, errmsg)
  end subroutine

  ! Compiles now what the first batch would.
  subroutine gridjit_compile_batch(f, stat, errmsg)
    type(gridjit_function), intent(in) :: f
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: so_far
    call note(so_far, c_gridjit_function_compile_batch(f%handle))
    call report(so_far, stat, errmsg)
  end subroutine

  subroutine run_batch(so_far, f, points, arguments, results)
    type(outcome), intent(inout) :: so_far
    type(gridjit_function), intent(in) :: f
    integer(c_size_t), intent(in) :: points
    type(c_gridjit_column), target, contiguous :: arguments(:), results(:)
    if (failed(so_far)) return
    call note(so_far, c_gridjit_function_batch(f%handle, points, size(arguments, kind=c_size_t), arguments, &
                                               size(results, kind=c_size_t), results))
  end subroutine

  ! It does without find_layout, which takes longer than a batch of a few dozen points.
  subroutine find_column(so_far, values, points, column)
    type(outcome), intent(inout) :: so_far
    real(c_double), target :: values(..)
    integer(c_size_t), intent(in) :: points
    type(c_gridjit_column), intent(out) :: column
    integer(c_int64_t) :: first

    select rank (values)
    rank (0)
      column%data = c_loc(values)
    rank (1)
      if (size(values, kind=c_size_t) /= points) then
        call refuse(so_far, "the batch has results for "//trim(decimal([points]))//" points, but one of its "// &
                    "arrays has "//trim(decimal([size(values, kind=c_int64_t)])))
      else if (points > 0) then
        first = lbound(values, 1, c_int64_t)
        column%data = c_loc(values(first))
        column%byte_stride = c_sizeof(values(first))
        if (points > 1) column%byte_stride = transfer(c_loc(values(first + 1)), first) - transfer(column%data, first)
      end if
    rank default
      call refuse(so_far, "an argument of a batch is a scalar or has one dimension and a size, such as x(:n, 1)")
    end select
  end subroutine
end module
