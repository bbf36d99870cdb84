! Functions of one point, for the host's own loops.
module gridjit_functions
  use, intrinsic :: iso_c_binding
  use gridjit_c
  use gridjit_calls
  use gridjit_gathering
  use gridjit_handles
  use gridjit_outcomes
  use gridjit_settings
  implicit none
  private
  public :: gridjit_function_create, gridjit_value, gridjit_values

  interface gridjit_values
    module procedure values_of_point
  end interface

  abstract interface
    subroutine of_arrays(arguments, results) bind(c)
      import
      real(c_double), intent(in) :: arguments(*)
      real(c_double), intent(out) :: results(*)
    end subroutine
  end interface

contains

  ! `parameters` is a list such as "x, y". It copies the tables that follow, each after its name. Of the options it
  ! takes precision and math.
  subroutine gridjit_function_create(engine, formula, parameters, f, &
      name1, value1, name2, value2, name3, value3, name4, value4, name5, value5, name6, value6, &
      name7, value7, name8, value8, name9, value9, name10, value10, name11, value11, name12, value12, &
      results, options, stat, errmsg)
    type(gridjit_engine), intent(in) :: engine
    character(*), intent(in) :: formula, parameters
    type(gridjit_function), intent(out) :: f
    character(*), intent(in), optional :: name1, name2, name3, name4, name5, name6, &
      name7, name8, name9, name10, name11, name12
    class(*), intent(in), target, optional :: value1(..), value2(..), value3(..), value4(..), value5(..), value6(..), &
      value7(..), value8(..), value9(..), value10(..), value11(..), value12(..)
    character(*), intent(in), optional :: results
    type(gridjit_options), intent(in), target, optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(gathered) :: this
    character(len(parameters) + 1, c_char), target :: names(count_names(parameters))
    type(c_ptr) :: addresses(size(names))
    integer :: i

    do i = 1, size(names)
      names(i) = c_string(nth_name(parameters, i))
      addresses(i) = c_loc(names(i))
    end do
    call begin_call(this, options)
    call note(this%so_far, c_gridjit_set_option(this%arguments, c_string("order")))  ! A point has none.
    call set_text(this%so_far, this%arguments, "results", results)
    this%takes_tables = .true.
    call add_inputs(this, &
      name1, value1, name2, value2, name3, value3, name4, value4, name5, value5, name6, value6, &
      name7, value7, name8, value8, name9, value9, name10, value10, name11, value11, name12, value12)
    if (.not. failed(this%so_far)) &
      call note(this%so_far, c_gridjit_function_create(engine%handle, c_string(formula), size(names, kind=c_size_t), &
                                                       addresses, this%arguments, f%handle))
    call end_call(this, stat, errmsg)
  end subroutine

  ! For one result.
  real(c_double) function gridjit_value(f, arguments)
    type(gridjit_function), intent(in) :: f
    real(c_double), intent(in) :: arguments(:)
    real(c_double) :: results(1)
    call values_of_point(f, arguments, results)
    gridjit_value = results(1)
  end function

  ! Each component of each result, with two for a complex one.
  subroutine values_of_point(f, arguments, results, stat, errmsg)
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
