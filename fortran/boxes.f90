! Lists of boxes. A box keeps the addresses of its arrays from one call to the next, so they come as pointers: the
! compiler then insists on targets, makes no copy, and expects any later call to read or write them.
module gridjit_boxes
  use, intrinsic :: iso_c_binding
  use gridjit_c
  use gridjit_calls
  use gridjit_gathering
  use gridjit_handles
  use gridjit_layouts
  use gridjit_outcomes
  use gridjit_settings
  implicit none
  private
  public :: gridjit_set_axis, gridjit_set_scalar, gridjit_set_region, gridjit_run_boxes, keep_array

  type, extends(gridjit_object), public :: gridjit_box
    type(kinds_seen), private :: kinds
  end type

contains

  ! The first setting makes the object.
  subroutine open_box(box, this)
    type(gridjit_box), intent(inout) :: box
    type(gathered), intent(inout) :: this
    if (.not. c_associated(box%handle)) then
      call note(this%so_far, c_gridjit_arguments_create(box%handle))
      box%kinds = kinds_seen()
    end if
    this%arguments = box%handle
  end subroutine

  subroutine close_box(box, this, stat, errmsg)
    type(gridjit_box), intent(inout) :: box
    type(gathered), intent(in) :: this
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call include_kinds(box%kinds, this%kinds)
    call report(this%so_far, stat, errmsg)
  end subroutine

  subroutine gridjit_set_axis(box, name, axis, stat, errmsg)
    type(gridjit_box), intent(inout) :: box
    character(*), intent(in) :: name
    type(gridjit_axis), intent(in) :: axis
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call gridjit_set_scalar(box, name, axis, stat, errmsg)
  end subroutine

  subroutine gridjit_set_scalar(box, name, value, stat, errmsg)
    type(gridjit_box), intent(inout) :: box
    character(*), intent(in) :: name
    class(*), intent(in), target :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(gathered) :: this
    call open_box(box, this)
    call add_scalar(this, trim(name), value)
    call close_box(box, this, stat, errmsg)
  end subroutine

  subroutine gridjit_set_region(box, region, stat, errmsg)
    type(gridjit_box), intent(inout) :: box
    character(*), intent(in) :: region
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(gathered) :: this
    call open_box(box, this)
    call set_text(this%so_far, this%arguments, "region", region)
    call close_box(box, this, stat, errmsg)
  end subroutine

  ! The part of gridjit_set_array and gridjit_set_out that is the same for all types.
  subroutine keep_array(so_far, box, name, array, is_out, stat, errmsg)
    type(outcome), intent(in) :: so_far
    type(gridjit_box), intent(inout) :: box
    character(*), intent(in) :: name
    type(layout), intent(inout), target :: array
    logical, intent(in) :: is_out
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(gathered) :: this

    this%so_far = so_far
    if (is_wide_logical(array)) call refuse(this%so_far, "the logical arrays of a box must be of kind c_bool")
    call open_box(box, this)
    if (failed(this%so_far)) then
      continue
    else if (is_out) then
      call put_out(this, name, array)
    else
      call add_array(this, name, array)
    end if
    call close_box(box, this, stat, errmsg)
  end subroutine

  ! The inputs and options are for all the boxes.
  subroutine gridjit_run_boxes(kernel, boxes, &
      name1, value1, name2, value2, name3, value3, name4, value4, name5, value5, name6, value6, &
      name7, value7, name8, value8, name9, value9, name10, value10, name11, value11, name12, value12, &
      names, values, options, stat, errmsg)
    type(gridjit_kernel), intent(in) :: kernel
    type(gridjit_box), intent(in) :: boxes(:)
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
    type(c_ptr), allocatable :: handles(:)
    integer :: i

    call begin_call(this, options)
    call add_inputs(this, &
      name1, value1, name2, value2, name3, value3, name4, value4, name5, value5, name6, value6, &
      name7, value7, name8, value8, name9, value9, name10, value10, name11, value11, name12, value12)
    call add_scalars(this, names, values)
    allocate (handles(size(boxes)))
    do i = 1, size(boxes)
      handles(i) = boxes(i)%handle
      call include_kinds(this%kinds, boxes(i)%kinds)
      if (.not. c_associated(handles(i))) &
        call refuse(this%so_far, "boxes["//trim(decimal([i - 1_c_int64_t]))//"]: it is not set, or has been freed")
    end do
    this%has_precision = this%has_precision .or. kernel%has_precision
    call settle_precision(this)
    if (.not. failed(this%so_far)) &
      call note(this%so_far, c_gridjit_kernel_run_boxes(kernel%handle, this%arguments, size(boxes, kind=c_size_t), &
                                                        handles))
    call end_call(this, stat, errmsg)
  end subroutine
end module
