! Compiling and checking formulas, and the parts of gridjit_eval and gridjit_run that are the same for all outs.
module gridjit_calls
  use, intrinsic :: iso_c_binding
  use gridjit_c
  use gridjit_gathering
  use gridjit_handles
  use gridjit_outcomes
  use gridjit_settings
  implicit none
  private
  public :: gridjit_compile, gridjit_check, add_inputs, finish_eval, finish_run

contains

  subroutine finish_eval(this, engine, formula, stat, errmsg)
    type(gathered), intent(inout) :: this
    type(gridjit_engine), intent(in) :: engine
    character(*), intent(in) :: formula
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call settle_precision(this)
    if (failed(this%so_far)) then
      continue
    else if (associated(this%fresh)) then
      call note(this%so_far, c_gridjit_eval(engine%handle, c_string(formula), this%arguments, this%fresh%handle))
    else
      call note(this%so_far, c_gridjit_eval_all(engine%handle, c_string(formula), this%arguments))
    end if
    call end_call(this, stat, errmsg)
  end subroutine

  subroutine finish_run(this, kernel, stat, errmsg)
    type(gathered), intent(inout) :: this
    type(gridjit_kernel), intent(in) :: kernel
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    this%has_precision = this%has_precision .or. kernel%has_precision
    call settle_precision(this)
    if (failed(this%so_far)) then
      continue
    else if (associated(this%fresh)) then
      call note(this%so_far, c_gridjit_kernel_eval(kernel%handle, this%arguments, this%fresh%handle))
    else
      call note(this%so_far, c_gridjit_kernel_eval_all(kernel%handle, this%arguments))
    end if
    call end_call(this, stat, errmsg)
  end subroutine

  ! It keeps the axes and the options, and of other inputs only the names.
  subroutine gridjit_compile(engine, formula, kernel, &
      name1, value1, name2, value2, name3, value3, name4, value4, name5, value5, name6, value6, &
      name7, value7, name8, value8, name9, value9, name10, value10, name11, value11, name12, value12, &
      names, results, updates, options, stat, errmsg)
    type(gridjit_engine), intent(in) :: engine
    character(*), intent(in) :: formula
    type(gridjit_kernel), intent(out) :: kernel
    character(*), intent(in), optional :: name1, name2, name3, name4, name5, name6, &
      name7, name8, name9, name10, name11, name12
    class(*), intent(in), target, optional :: value1(..), value2(..), value3(..), value4(..), value5(..), value6(..), &
      value7(..), value8(..), value9(..), value10(..), value11(..), value12(..)
    character(*), intent(in), optional :: names(:), results, updates
    type(gridjit_options), intent(in), target, optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(gathered) :: this
    integer :: i

    call begin_call(this, options)
    this%only_declares = .true.
    if (present(options)) then
      ! The kernel would keep the address of `options`.
      if (associated(options%should_stop) .or. associated(options%progress)) &
        call refuse(this%so_far, "give should_stop and progress to gridjit_run, and not to gridjit_compile")
    end if
    call add_inputs(this, &
      name1, value1, name2, value2, name3, value3, name4, value4, name5, value5, name6, value6, &
      name7, value7, name8, value8, name9, value9, name10, value10, name11, value11, name12, value12)
    if (present(names)) call add_scalars(this, names, spread(0.0_c_double, 1, size(names)))
    if (present(updates)) then
      do i = 1, count_names(updates)
        call note(this%so_far, c_gridjit_declare_input(this%arguments, c_string(nth_name(updates, i))))
      end do
      call set_text(this%so_far, this%arguments, "results", updates)
    end if
    call set_text(this%so_far, this%arguments, "results", results)
    kernel%has_precision = this%has_precision
    if (.not. failed(this%so_far)) &
      call note(this%so_far, c_gridjit_compile(engine%handle, c_string(formula), this%arguments, kernel%handle))
    call end_call(this, stat, errmsg)
  end subroutine

  ! Fails as gridjit_eval would for this formula and these inputs. It compiles nothing.
  subroutine gridjit_check(engine, formula, &
      name1, value1, name2, value2, name3, value3, name4, value4, name5, value5, name6, value6, &
      name7, value7, name8, value8, name9, value9, name10, value10, name11, value11, name12, value12, &
      names, values, options, stat, errmsg)
    type(gridjit_engine), intent(in) :: engine
    character(*), intent(in) :: formula
    character(*), intent(in), optional :: name1, name2, name3, name4, name5, name6, &
      name7, name8, name9, name10, name11, name12
    class(*), intent(in), target, optional :: value1(..), value2(..), value3(..), value4(..), value5(..), value6(..), &
      value7(..), value8(..), value9(..), value10(..), value11(..), value12(..)
    character(*), intent(in), optional :: names(:)
    real(c_double), intent(in), optional :: values(:)
    type(gridjit_options), intent(in), target, optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(gathered) :: this

    call begin_call(this, options)
    call add_inputs(this, &
      name1, value1, name2, value2, name3, value3, name4, value4, name5, value5, name6, value6, &
      name7, value7, name8, value8, name9, value9, name10, value10, name11, value11, name12, value12)
    call add_scalars(this, names, values)
    if (.not. failed(this%so_far)) &
      call note(this%so_far, c_gridjit_check(engine%handle, c_string(formula), this%arguments))
    call end_call(this, stat, errmsg)
  end subroutine

  subroutine add_inputs(this, &
      name1, value1, name2, value2, name3, value3, name4, value4, name5, value5, name6, value6, &
      name7, value7, name8, value8, name9, value9, name10, value10, name11, value11, name12, value12)
    type(gathered), intent(inout) :: this
    character(*), intent(in), optional :: name1, name2, name3, name4, name5, name6, &
      name7, name8, name9, name10, name11, name12
    class(*), target, optional :: value1(..), value2(..), value3(..), value4(..), value5(..), value6(..), &
      value7(..), value8(..), value9(..), value10(..), value11(..), value12(..)
    call add_input(this, name1, value1)
    call add_input(this, name2, value2)
    call add_input(this, name3, value3)
    call add_input(this, name4, value4)
    call add_input(this, name5, value5)
    call add_input(this, name6, value6)
    call add_input(this, name7, value7)
    call add_input(this, name8, value8)
    call add_input(this, name9, value9)
    call add_input(this, name10, value10)
    call add_input(this, name11, value11)
    call add_input(this, name12, value12)
  end subroutine
end module
