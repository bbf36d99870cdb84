! The options of a call, as in gridjit_options(region="1:-1", threads=4).
module gridjit_settings
  use, intrinsic :: iso_c_binding
  use gridjit_c
  use gridjit_outcomes
  implicit none
  private
  public :: gridjit_options, set_options, set_text, count_names, nth_name, has_name

  abstract interface
    logical function asks_to_stop()
    end function
    subroutine follows_progress(share)
      import
      real(c_double), intent(in) :: share
    end subroutine
  end interface

  type :: gridjit_options
    character(:), allocatable :: region, dtype, components, device, precision, math, overflow, aligned
    integer, allocatable :: threads
    integer(c_int64_t), allocatable :: seed
    integer(c_intptr_t), allocatable :: stream  ! As CUDA Fortran and OpenACC have it.
    procedure(asks_to_stop), pointer, nopass :: should_stop => null()
    procedure(follows_progress), pointer, nopass :: progress => null()
  end type

contains

  ! The callbacks refer to `options`.
  subroutine set_options(so_far, arguments, options)
    type(outcome), intent(inout) :: so_far
    type(c_ptr), intent(in) :: arguments
    type(gridjit_options), intent(in), target :: options
    call set_text(so_far, arguments, "region", options%region)
    call set_text(so_far, arguments, "dtype", options%dtype)
    call set_text(so_far, arguments, "components", options%components)
    call set_text(so_far, arguments, "device", options%device)
    call set_text(so_far, arguments, "precision", options%precision)
    call set_text(so_far, arguments, "math", options%math)
    call set_text(so_far, arguments, "overflow", options%overflow)
    call set_text(so_far, arguments, "aligned", options%aligned)
    if (allocated(options%threads)) &
      call set_text(so_far, arguments, "threads", decimal([int(options%threads, c_int64_t)]))
    if (allocated(options%seed)) call set_text(so_far, arguments, "seed", decimal([options%seed]))
    if (allocated(options%stream)) &
      call note(so_far, c_gridjit_set_stream(arguments, transfer(options%stream, c_null_ptr)))
    if (associated(options%should_stop)) &
      call note(so_far, c_gridjit_set_should_stop(arguments, c_funloc(ask_host), c_loc(options)))
    if (associated(options%progress)) &
      call note(so_far, c_gridjit_set_progress(arguments, c_funloc(tell_host), c_loc(options)))
  end subroutine

  subroutine set_text(so_far, arguments, name, text)
    type(outcome), intent(inout) :: so_far
    type(c_ptr), intent(in) :: arguments
    character(*), intent(in) :: name
    character(*), intent(in), optional :: text
    if (present(text)) call note(so_far, c_gridjit_set_option(arguments, c_string(name), c_string(text)))
  end subroutine

  integer(c_int) function ask_host(data) bind(c, name="")
    type(c_ptr), value :: data
    type(gridjit_options), pointer :: options
    call c_f_pointer(data, options)
    ask_host = merge(1_c_int, 0_c_int, options%should_stop())
  end function

  subroutine tell_host(data, share) bind(c, name="")
    type(c_ptr), value :: data
    real(c_double), value :: share
    type(gridjit_options), pointer :: options
    call c_f_pointer(data, options)
    call options%progress(share)
  end subroutine

  ! Of a list such as "u, v".
  pure integer function count_names(list)
    character(*), intent(in) :: list
    integer :: i
    count_names = 0
    if (list /= "") count_names = 1 + count([(list(i:i) == ",", i=1, len(list))])
  end function

  pure function nth_name(list, n) result(name)
    character(*), intent(in) :: list
    integer, intent(in) :: n
    character(len(list)) :: name
    integer :: i
    name = list
    do i = 2, n
      name = name(index(name, ",") + 1:)
    end do
    name = adjustl(name(:index(name//",", ",") - 1))
  end function

  pure logical function has_name(list, name)
    character(*), intent(in) :: list, name
    integer :: i
    has_name = any([(nth_name(list, i) == name, i=1, count_names(list))])
  end function
end module
