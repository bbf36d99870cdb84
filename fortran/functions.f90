! Functions of one point, for the host's own loops.
module gridjit_functions
  use, intrinsic :: iso_c_binding
  use gridjit_c
  use gridjit_handles
  use gridjit_outcomes
  use gridjit_settings
  implicit none
  private
  public :: gridjit_function_create, gridjit_value, gridjit_values

  abstract interface
    subroutine of_arrays(arguments, results) bind(c)
      import
      real(c_double), intent(in) :: arguments(*)
      real(c_double), intent(out) :: results(*)
    end subroutine
  end interface

contains

  ! `parameters` is a list such as "x, y". Of the options it takes precision and math.
  subroutine gridjit_function_create(engine, formula, parameters, f, results, options, stat, errmsg)
    type(gridjit_engine), intent(in) :: engine
    character(*), intent(in) :: formula, parameters
    type(gridjit_function), intent(out) :: f
    character(*), intent(in), optional :: results
    type(gridjit_options), intent(in), target, optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: so_far
    character(len(parameters) + 1, c_char), target :: names(count_names(parameters))
    type(c_ptr) :: addresses(size(names)), arguments
    integer :: i

    do i = 1, size(names)
      names(i) = c_string(nth_name(parameters, i))
      addresses(i) = c_loc(names(i))
    end do
    call note(so_far, c_gridjit_arguments_create(arguments))
    call set_text(so_far, arguments, "results", results)
    if (present(options)) call set_options(so_far, arguments, options)
    if (.not. failed(so_far)) &
      call note(so_far, c_gridjit_function_create(engine%handle, c_string(formula), size(names, kind=c_size_t), &
                                                  addresses, arguments, f%handle))
    call c_gridjit_free(arguments)
    call report(so_far, stat, errmsg)
  end subroutine

  ! For one result.
  real(c_double) function gridjit_value(f, arguments)
    type(gridjit_function), intent(in) :: f
    real(c_double), intent(in) :: arguments(:)
    real(c_double) :: results(1)
    call gridjit_values(f, arguments, results)
    gridjit_value = results(1)
  end function

  ! Each component of each result, with two for a complex one.
  subroutine gridjit_values(f, arguments, results, stat, errmsg)
    type(gridjit_function), intent(in) :: f
    real(c_double), intent(in) :: arguments(:)
    real(c_double), intent(out) :: results(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: so_far
    type(c_ptr) :: address
    type(c_gridjit_function_code), pointer :: code
    procedure(of_arrays), pointer :: evaluate

    address = c_gridjit_function_get_code(f%handle)
    if (c_associated(address)) then
      call c_f_pointer(address, code)
      if (size(arguments) == code%parameter_count .and. size(results) == code%result_count) then
        call c_f_procpointer(code%of_arrays, evaluate)
        call evaluate(arguments, results)
      else
        call refuse(so_far, "the function's counts of arguments and results are ("// &
                    trim(decimal([code%parameter_count, code%result_count]))//"), and not ("// &
                    trim(decimal([size(arguments, kind=c_int64_t), size(results, kind=c_int64_t)]))//")")
      end if
    else
      call refuse(so_far, "the gridjit_function has not been made, or has been freed")
    end if
    call report(so_far, stat, errmsg)
  end subroutine
end module
