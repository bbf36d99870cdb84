! Arrays that stay with gridjit between calls, such as those on a GPU.
module gridjit_arrays
  use, intrinsic :: iso_c_binding
  use gridjit_c
  use gridjit_handles
  use gridjit_layouts
  use gridjit_outcomes
  implicit none
  private
  public :: gridjit_array_create, read_array, gridjit_array_wrap, gridjit_array_shape

contains

  ! A copy of `values` on `device`, which is "cpu", "cuda" or "cuda:N".
  subroutine gridjit_array_create(values, device, array, stat, errmsg)
    class(*), intent(in), target :: values(..)
    character(*), intent(in) :: device
    type(gridjit_array), intent(out) :: array
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: so_far
    type(layout), target :: own, copy
    type(c_ptr) :: on_host

    on_host = c_null_ptr
    call find_layout(so_far, "the array", values, own)
    if (.not. failed(so_far)) call allocate_like(so_far, own, on_host, copy)
    if (.not. failed(so_far)) then
      call copy_elements(own, copy)
      call note(so_far, c_gridjit_array_to(on_host, c_string(device), array%handle))
    end if
    call c_gridjit_free(on_host)
    call report(so_far, stat, errmsg)
  end subroutine

  ! Copies it from any device into `own`, which has its type and shape.
  subroutine read_array(so_far, array, own)
    type(outcome), intent(inout) :: so_far
    type(gridjit_array), intent(in) :: array
    type(layout), intent(in), target :: own
    type(layout) :: copy
    type(c_ptr) :: on_host, dtype

    call note(so_far, c_gridjit_array_to(array%handle, c_string("cpu"), on_host))
    call layout_of_handle(so_far, on_host, copy)
    if (failed(so_far)) then
      continue
    else if (own%dtype /= copy%dtype .or. own%rank /= copy%rank .or. any(own%shape /= copy%shape)) then
      dtype = c_gridjit_dtype_name(copy%dtype)
      call refuse(so_far, "the array to read into must be "//gridjit_string(dtype)//" with the shape ("// &
                  trim(decimal(copy%shape(:copy%rank)))//")")
    else
      call copy_elements(copy, own)
    end if
    call c_gridjit_free(on_host)
  end subroutine

  ! Refers to a dense array in Fortran's order that the host owns, as from c_devloc or `host_data use_device`.
  subroutine gridjit_array_wrap(address, dtype, shape, device, array, stat, errmsg)
    type(c_ptr), value :: address
    integer(c_int), intent(in) :: dtype
    integer, intent(in) :: shape(:)
    character(*), intent(in) :: device
    type(gridjit_array), intent(out) :: array
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: so_far
    integer(c_int64_t), target :: extents(size(shape))
    character(len(device) + 1, c_char), target :: device_name
    type(c_gridjit_view) :: view

    extents = shape
    device_name = c_string(device)
    view = c_gridjit_view(address, dtype, size(shape, kind=c_int), order=GRIDJIT_ORDER_F, device=c_loc(device_name))
    if (size(shape) > 0) view%shape = c_loc(extents)
    view%struct_size = c_sizeof(view)
    call note(so_far, c_gridjit_array_wrap(view, array%handle))
    call report(so_far, stat, errmsg)
  end subroutine

  function gridjit_array_shape(array) result(extents)
    type(gridjit_array), intent(in) :: array
    integer(c_int64_t), allocatable :: extents(:)
    type(outcome) :: so_far
    type(layout) :: own
    call layout_of_handle(so_far, array%handle, own)
    call report(so_far)
    extents = own%shape(:own%rank)
  end function
end module
