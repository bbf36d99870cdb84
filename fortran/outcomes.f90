! Texts and failures, between C's forms and Fortran's.
!
! No function of these modules has a result of deferred length: gfortran keeps that length in a static variable, which
! threads would share.
module gridjit_outcomes
  use, intrinsic :: iso_c_binding
  use gridjit_c
  implicit none
  private
  public :: outcome, note, refuse, failed, report, c_string, gridjit_string, decimal

  ! The first failure of a call that takes several steps.
  type :: outcome
    integer(c_int) :: status = GRIDJIT_OK
    character(:), allocatable :: message
  end type

  interface
    pure integer(c_size_t) function strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  pure function c_string(text)
    character(*), intent(in) :: text
    character(len_trim(text) + 1, c_char) :: c_string
    c_string = trim(text)//c_null_char
  end function

  pure integer(c_size_t) function length_of(text)
    type(c_ptr), intent(in) :: text
    length_of = 0
    if (c_associated(text)) length_of = strlen(text)
  end function

  ! A copy of a text that a C function has given. NULL is empty.
  function gridjit_string(text) result(copy)
    type(c_ptr), intent(in) :: text
    character(length_of(text)) :: copy
    character(kind=c_char), pointer :: letters(:)
    if (len(copy) == 0) return
    call c_f_pointer(text, letters, [len(copy)])
    copy = transfer(letters, copy)
  end function

  ! As in "6, 4", with blanks after it.
  function decimal(numbers) result(text)
    integer(c_int64_t), intent(in) :: numbers(:)
    character(22*size(numbers) + 1) :: text
    write (text, '(*(i0, :, ", "))') numbers
  end function

  logical function failed(so_far)
    type(outcome), intent(in) :: so_far
    failed = so_far%status /= GRIDJIT_OK
  end function

  ! Takes the status of a C function.
  subroutine note(so_far, status)
    type(outcome), intent(inout) :: so_far
    integer(c_int), intent(in) :: status
    type(c_ptr) :: message
    if (failed(so_far) .or. status == GRIDJIT_OK) return
    message = c_gridjit_error_message()
    so_far%status = status
    so_far%message = gridjit_string(message)
  end subroutine

  subroutine refuse(so_far, message)
    type(outcome), intent(inout) :: so_far
    character(*), intent(in) :: message
    if (failed(so_far)) return
    so_far%status = GRIDJIT_ERROR_ARGUMENT
    so_far%message = message
  end subroutine

  ! Ends a call as `allocate` would.
  subroutine report(so_far, stat, errmsg)
    type(outcome), intent(in) :: so_far
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (present(stat)) stat = so_far%status
    if (.not. failed(so_far)) return
    if (.not. present(stat)) error stop "gridjit: "//so_far%message
    if (present(errmsg)) errmsg = so_far%message
  end subroutine
end module
