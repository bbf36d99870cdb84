! What the checks share.
module support
  use gridjit
  implicit none

  type(gridjit_engine) :: engine
  integer :: failures = 0, status
  character(400) :: message

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    print '(2a)', "failed: ", what
    failures = failures + 1
  end subroutine

  ! Of the call just made with stat=status and errmsg=message.
  subroutine expect_refusal(words)
    character(*), intent(in) :: words
    call expect(status /= 0 .and. index(message, words) > 0, "a refusal with '"//words//"', not: "//trim(message))
    message = ""
  end subroutine
end module
