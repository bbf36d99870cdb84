! Gathers the arguments of one call. They hold the addresses of its actual arguments, and so only a box's outlive it.
module gridjit_gathering
  use, intrinsic :: iso_c_binding
  use gridjit_c
  use gridjit_handles
  use gridjit_layouts
  use gridjit_outcomes
  use gridjit_settings
  implicit none
  private
  public :: gathered, begin_call, add_input, add_array, add_scalar, add_scalars, name_outs, add_scalar_out, add_out, &
            put_out, kinds_seen, include_kinds, settle_precision, end_call

  ! An array of wide logicals, and the copy of one-byte booleans that stands for it.
  type :: narrowed
    type(layout) :: own, copy
    type(c_ptr) :: handle
    logical :: is_out
  end type

  ! What decides the precision of a call.
  type :: kinds_seen
    logical :: has_double = .false., has_single_array = .false.
    character(:), allocatable :: rounded  ! The name of a single-precision scalar that is no short decimal.
  end type

  type :: gathered
    type(outcome) :: so_far
    type(c_ptr) :: arguments = c_null_ptr
    logical :: only_declares = .false.  ! A kernel takes its inputs' names, and keeps no value.
    logical :: takes_tables = .false.  ! The arrays of a function of one point are its tables.
    logical :: has_precision = .false.
    type(kinds_seen) :: kinds
    character(:), allocatable :: names  ! Those given so far, each between NULs.
    character(:), allocatable :: results, updates
    integer :: outs = 0
    type(narrowed), allocatable :: copies(:)
    type(gridjit_array), pointer :: fresh => null()  ! The out, if gridjit is to allocate it.
  end type

contains

  subroutine begin_call(this, options)
    type(gathered), intent(out) :: this
    type(gridjit_options), intent(in), target, optional :: options
    this%names = c_null_char
    allocate (this%copies(0))
    call note(this%so_far, c_gridjit_arguments_create(this%arguments))
    call set_text(this%so_far, this%arguments, "order", "F")
    if (.not. present(options)) return
    call set_options(this%so_far, this%arguments, options)
    this%has_precision = allocated(options%precision)
  end subroutine

  subroutine end_call(this, stat, errmsg)
    type(gathered), intent(inout) :: this
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer :: i
    do i = 1, size(this%copies)
      if (this%copies(i)%is_out .and. .not. failed(this%so_far)) &
        call copy_elements(this%copies(i)%copy, this%copies(i)%own)
      call c_gridjit_free(this%copies(i)%handle)
    end do
    call c_gridjit_free(this%arguments)
    call report(this%so_far, stat, errmsg)
  end subroutine

  subroutine add_input(this, name, value)
    type(gathered), intent(inout) :: this
    character(*), intent(in), optional :: name
    class(*), target, optional :: value(..)
    type(layout), target :: array

    if (present(name) .and. .not. present(value)) then
      call refuse(this%so_far, "'"//trim(name)//"' has no value, or one that is not allocated")
    else if (present(value) .and. .not. present(name)) then
      call refuse(this%so_far, "an input has no name")
    end if
    if (failed(this%so_far) .or. .not. present(name)) return
    call claim(this, name)
    select rank (value)
    rank (0)
      call add_scalar(this, trim(name), value)
      return
    end select
    if (this%only_declares) then
      call note(this%so_far, c_gridjit_declare_input(this%arguments, c_string(name)))
      return
    end if
    call find_layout(this%so_far, "'"//trim(name)//"'", value, array)
    call add_array(this, name, array)
  end subroutine

  subroutine add_array(this, name, array)
    type(gathered), intent(inout) :: this
    character(*), intent(in) :: name
    type(layout), intent(inout), target :: array
    call take(this, array, is_out=.false.)
    if (this%takes_tables) then
      call note(this%so_far, c_gridjit_set_table(this%arguments, c_string(name), view_of(array)))
    else
      call note(this%so_far, c_gridjit_set_array(this%arguments, c_string(name), view_of(array)))
    end if
  end subroutine

  subroutine add_scalars(this, names, values)
    type(gathered), intent(inout) :: this
    character(*), intent(in), optional :: names(:)
    real(c_double), intent(in), optional :: values(:)
    integer :: i
    if (present(names) .neqv. present(values)) call refuse(this%so_far, "give both names and values, or neither")
    if (.not. (present(names) .and. present(values))) return
    if (size(names) /= size(values)) call refuse(this%so_far, "names and values differ in size")
    do i = 1, min(size(names), size(values))
      call claim(this, names(i))
      call add_scalar(this, trim(names(i)), values(i))
    end do
  end subroutine

  ! In C, the later of two values would replace the earlier.
  subroutine claim(this, name)
    type(gathered), intent(inout) :: this
    character(*), intent(in) :: name
    if (index(this%names, c_null_char//c_string(name)) > 0) &
      call refuse(this%so_far, "'"//trim(name)//"' is given twice")
    this%names = this%names//c_string(name)
  end subroutine

  subroutine add_scalar(this, name, value)
    type(gathered), intent(inout) :: this
    character(*), intent(in) :: name
    class(*), target :: value
    type(layout), target :: array
    integer(c_int8_t), target :: truth

    if (this%takes_tables .and. .not. same_type_as(value, gridjit_array())) &
      call refuse(this%so_far, "'"//name//"' is no array, and so no table; make it a parameter")
    select type (value)
    type is (gridjit_axis)
      call note(this%so_far, c_gridjit_set_axis(this%arguments, c_string(name), value%handle))
      return
    end select
    if (this%only_declares) then
      call note(this%so_far, c_gridjit_declare_input(this%arguments, c_string(name)))
      return
    end if
    select type (value)
    type is (gridjit_array)
      call layout_of_handle(this%so_far, value%handle, array)
      call add_array(this, name, array)
    type is (real(c_double))
      this%kinds%has_double = .true.
      call note(this%so_far, c_gridjit_set_scalar(this%arguments, c_string(name), value))
    type is (real(c_float))
      if (is_rounded(value)) this%kinds%rounded = name
      call note(this%so_far, c_gridjit_set_scalar(this%arguments, c_string(name), real(value, c_double)))
    type is (complex(c_double))
      this%kinds%has_double = .true.
      call set_complex(value)
    type is (complex(c_float))
      if (any([is_rounded(real(value)), is_rounded(aimag(value))])) this%kinds%rounded = name
      call set_complex(cmplx(value, kind=c_double))
    class default
      call add_whole(value)
    end select
  contains
    subroutine set_complex(z)
      complex(c_double), intent(in) :: z
      call note(this%so_far, c_gridjit_set_complex(this%arguments, c_string(name), real(z), aimag(z)))
    end subroutine

    subroutine add_whole(whole)
      class(*), target :: whole
      integer(c_int64_t) :: number
      call find_layout(this%so_far, "'"//name//"'", whole, array)
      if (array%dtype == GRIDJIT_BOOL) then
        call copy_elements(array, layout(transfer(c_loc(truth), array%address), GRIDJIT_BOOL, element_bytes=1))
        number = truth
      else
        call read_integer(this%so_far, name, whole, number)
      end if
      call note(this%so_far, c_gridjit_set_integer(this%arguments, c_string(name), number))
    end subroutine
  end subroutine

  ! Whether it differs from the decimal that it may have been written as. 0.5 and 1e6 do not, while 0.1 is
  ! 0.100000001490116. Any decimal of up to 6 digits comes back from single precision.
  logical function is_rounded(x)
    real(c_float), intent(in) :: x
    character(16) :: text
    real(c_double) :: meant
    write (text, '(es16.5)') x
    read (text, '(es16.5)') meant
    is_rounded = index(text, "NaN") == 0 .and. transfer(meant, 0_c_int64_t) /= transfer(real(x, c_double), 0_c_int64_t)
  end function

  ! Notes an array's precision, and puts a copy in the place of wide logicals.
  subroutine take(this, array, is_out)
    type(gathered), intent(inout) :: this
    type(layout), intent(inout), target :: array
    logical, intent(in) :: is_out
    type(narrowed) :: made

    if (any(array%dtype == [GRIDJIT_FLOAT64, GRIDJIT_COMPLEX128])) this%kinds%has_double = .true.
    if (any(array%dtype == [GRIDJIT_FLOAT32, GRIDJIT_COMPLEX64])) this%kinds%has_single_array = .true.
    if (failed(this%so_far) .or. .not. is_wide_logical(array)) return
    made%own = array
    made%is_out = is_out
    call allocate_like(this%so_far, array, made%handle, made%copy)
    if (failed(this%so_far)) return
    ! An out too, since a formula may write only a part of it.
    call copy_elements(made%own, made%copy)
    this%copies = [this%copies, made]
    array = made%copy
  end subroutine

  ! `results`, or else `updates`, names the outs in order. Those in `updates` are inputs too.
  subroutine name_outs(this, count, results, updates)
    type(gathered), intent(inout) :: this
    integer, intent(in) :: count
    character(*), intent(in), optional :: results, updates
    integer :: i

    this%updates = ""
    if (present(updates)) this%updates = updates
    this%results = this%updates
    if (present(results)) this%results = results
    if (max(count_names(this%results), 1) /= count) &
      call refuse(this%so_far, 'each out must be allocated and have a name, as in out2=w, results="v, w"')
    do i = 1, count_names(this%updates)
      if (.not. has_name(this%results, nth_name(this%updates, i))) &
        call refuse(this%so_far, "each name in updates must be in results too")
    end do
    if (this%results /= "") call set_text(this%so_far, this%arguments, "results", this%results)
  end subroutine

  subroutine add_scalar_out(this, place)
    type(gathered), intent(inout) :: this
    class(*), target :: place
    type(layout), target :: array
    select type (place)
    type is (gridjit_array)
      if (.not. c_associated(place%handle) .and. this%updates == "" .and. count_names(this%results) <= 1) then
        this%fresh => place
        return
      end if
    end select
    call find_scalar_layout(this%so_far, "the out", place, array)
    call add_out(this, array)
  end subroutine

  subroutine add_out(this, array)
    type(gathered), intent(inout) :: this
    type(layout), intent(inout), target :: array
    character(len(this%results)) :: name

    this%outs = this%outs + 1
    name = nth_name(this%results, this%outs)
    call put_out(this, name, array)
    if (.not. has_name(this%updates, name)) return
    call claim(this, name)
    call note(this%so_far, c_gridjit_set_array(this%arguments, c_string(name), view_of(array)))
  end subroutine

  subroutine put_out(this, name, array)
    type(gathered), intent(inout) :: this
    character(*), intent(in) :: name
    type(layout), intent(inout), target :: array
    call take(this, array, is_out=.true.)
    call note(this%so_far, c_gridjit_set_out(this%arguments, c_string(name), view_of(array)))
  end subroutine

  subroutine include_kinds(kinds, more)
    type(kinds_seen), intent(inout) :: kinds
    type(kinds_seen), intent(in) :: more
    kinds%has_double = kinds%has_double .or. more%has_double
    kinds%has_single_array = kinds%has_single_array .or. more%has_single_array
    if (allocated(more%rounded)) kinds%rounded = more%rounded
  end subroutine

  ! As in Fortran, one double makes the arithmetic double. gridjit's own rule would look at the input arrays alone.
  subroutine settle_precision(this)
    type(gathered), intent(inout) :: this
    if (allocated(this%kinds%rounded) .and. (this%kinds%has_double .or. .not. this%kinds%has_single_array)) &
      call refuse(this%so_far, "'"//this%kinds%rounded//"' is in single precision, where 0.1 is 0.100000001490116, "// &
                  "but the call is not; write 0.1d0 for a literal, or dble(x) for a variable")
    if (this%kinds%has_double .and. this%kinds%has_single_array .and. .not. this%has_precision) &
      call set_text(this%so_far, this%arguments, "precision", "double")
  end subroutine
end module
