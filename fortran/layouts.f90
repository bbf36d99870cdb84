! Where the elements of an array are, and of what type.
module gridjit_layouts
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: compiler_version, int16, int32, int64
  use gridjit_c
  use gridjit_handles
  use gridjit_outcomes
  implicit none
  private
  public :: layout, find_layout, find_scalar_layout, layout_of_handle, view_of, is_wide_logical, allocate_like, &
            copy_elements, read_integer, refuse_assumed_size

  integer, parameter :: most_dimensions = 15

  type :: layout
    integer(c_intptr_t) :: address = 0
    integer(c_int) :: dtype = GRIDJIT_NO_DTYPE
    integer(c_int) :: rank = 0
    integer(c_size_t) :: element_bytes = 0
    integer(c_int64_t) :: shape(most_dimensions) = 1, byte_strides(most_dimensions) = 0
    type(c_ptr) :: device = c_null_ptr
  end type

  ! gfortran's CFI_cdesc_t.
  type, bind(c) :: gfortran_descriptor
    integer(c_intptr_t) :: base_addr
    integer(c_size_t) :: elem_len
    integer(c_int) :: version, rank_attribute_and_type
    integer(c_intptr_t) :: dim(3, most_dimensions)
  end type

  interface
    ! C receives `values` as the address of its descriptor.
    type(c_ptr) function copy_descriptor(to, values, bytes) bind(c, name="memcpy")
      import
      type(gfortran_descriptor) :: to
      type(*) :: values(..)
      integer(c_size_t), value :: bytes
    end function
    type(c_ptr) function memmove(to, from, bytes) bind(c, name="memmove")
      import
      type(c_ptr), value :: to, from
      integer(c_size_t), value :: bytes
    end function
  end interface

contains

  ! A stride is the distance from the first element to its neighbour: 48 bytes for u(2, :) of real(8) :: u(6, 4).
  ! The addresses hold until the caller returns, if its own dummy argument is a target.
  subroutine find_layout(so_far, name, values, found)
    type(outcome), intent(inout) :: so_far
    character(*), intent(in) :: name
    class(*), target :: values(..)
    type(layout), intent(out) :: found
    integer :: d

    found%dtype = dtype_of(values)
    found%element_bytes = storage_size(values, c_size_t)/8
    found%rank = int(rank(values), c_int)
    do d = 1, found%rank
      found%shape(d) = size(values, d, c_int64_t)
    end do
    if (found%dtype == GRIDJIT_NO_DTYPE) then
      call refuse(so_far, name//" has a type or kind that gridjit lacks; it takes real and complex of kinds real32 "// &
                  "and real64, integer of int8 to int64, and logical")
    else if (any(found%shape < 0)) then
      call refuse_assumed_size(so_far, name)
    else if (all(found%shape > 0)) then
      found%address = neighbour(values, 0)
      do d = 1, found%rank
        found%byte_strides(d) = int(found%element_bytes, c_int64_t)
        if (found%shape(d) > 1) found%byte_strides(d) = neighbour(values, d) - found%address
      end do
      if (index(compiler_version(), "GCC") == 1 .and. found%rank > 0) then
        if (.not. descriptor_agrees(values, found)) &
          call refuse(so_far, name//" is a part of each element of an array, as p%x and z%re are, and gfortran "// &
                      "passes the wrong addresses for that; pass a copy, such as (p%x) in parentheses")
      end if
    end if
  end subroutine

  ! Of a number, or of the array that a gridjit_array stands for.
  subroutine find_scalar_layout(so_far, name, value, found)
    type(outcome), intent(inout) :: so_far
    character(*), intent(in) :: name
    class(*), target :: value
    type(layout), intent(out) :: found
    select type (value)
    type is (gridjit_array)
      call layout_of_handle(so_far, value%handle, found)
    class default
      call find_layout(so_far, name, value, found)
    end select
  end subroutine

  subroutine refuse_assumed_size(so_far, name)
    type(outcome), intent(inout) :: so_far
    character(*), intent(in) :: name
    call refuse(so_far, name//" is of assumed size; pass a section with its last upper bound, such as u(:, :n)")
  end subroutine

  ! For p%x, gfortran 12 gives a polymorphic dummy argument the type of x and the memory of p. For a pointer to p%x, it
  ! steps by the size of x. The descriptor shows both.
  logical function descriptor_agrees(values, found)
    type(*), target :: values(..)
    type(layout), intent(in) :: found
    type(gfortran_descriptor) :: own
    type(c_ptr) :: ignored
    integer :: n
    n = found%rank
    ignored = copy_descriptor(own, values, c_sizeof(own) - (most_dimensions - n)*3*c_sizeof(own%base_addr))
    descriptor_agrees = own%base_addr == found%address .and. own%elem_len == found%element_bytes .and. &
                        all(own%dim(3, :n) == found%byte_strides(:n) .or. found%shape(:n) == 1)
  end function

  subroutine read_integer(so_far, name, value, number)
    type(outcome), intent(inout) :: so_far
    character(*), intent(in) :: name
    class(*), intent(in) :: value
    integer(c_int64_t), intent(out) :: number
    select type (value)
    type is (integer(c_int8_t))
      number = value
    type is (integer(c_int16_t))
      number = value
    type is (integer(c_int32_t))
      number = value
    type is (integer(c_int64_t))
      number = value
    class default
      number = 0
      call refuse(so_far, name//" must be an integer")
    end select
  end subroutine

  ! `select type` would need a branch for each rank.
  integer(c_int) function dtype_of(values) result(dtype)
    class(*), intent(in) :: values(..)
    dtype = GRIDJIT_NO_DTYPE
    call try(0_c_int8_t, GRIDJIT_INT8)
    call try(0_c_int16_t, GRIDJIT_INT16)
    call try(0_c_int32_t, GRIDJIT_INT32)
    call try(0_c_int64_t, GRIDJIT_INT64)
    call try(0.0_c_float, GRIDJIT_FLOAT32)
    call try(0.0_c_double, GRIDJIT_FLOAT64)
    call try(cmplx(0, 0, c_float), GRIDJIT_COMPLEX64)
    call try(cmplx(0, 0, c_double), GRIDJIT_COMPLEX128)
    call try(.false._c_bool, GRIDJIT_BOOL)
    call try(.false._int16, GRIDJIT_BOOL)
    call try(.false._int32, GRIDJIT_BOOL)
    call try(.false._int64, GRIDJIT_BOOL)
  contains
    subroutine try(example, its_dtype)
      class(*), intent(in) :: example
      integer(c_int), intent(in) :: its_dtype
      if (same_type_as(values, example) .and. storage_size(values) == storage_size(example)) dtype = its_dtype
    end subroutine
  end function

  ! The address of the element after the first along a dimension, or for dimension 0, of the first.
  integer(c_intptr_t) function neighbour(values, dimension) result(address)
    class(*), target :: values(..)
    integer, intent(in) :: dimension
    integer(c_int64_t) :: i(most_dimensions)
    i = 0
    if (dimension > 0) i(dimension) = 1
    address = 0
    select rank (values)
    rank (0)
      address = address_of(values)
    rank (1)
      i(:1) = i(:1) + lbound(values, kind=c_int64_t)
      address = address_of(values(i(1)))
    rank (2)
      i(:2) = i(:2) + lbound(values, kind=c_int64_t)
      address = address_of(values(i(1), i(2)))
    rank (3)
      i(:3) = i(:3) + lbound(values, kind=c_int64_t)
      address = address_of(values(i(1), i(2), i(3)))
    rank (4)
      i(:4) = i(:4) + lbound(values, kind=c_int64_t)
      address = address_of(values(i(1), i(2), i(3), i(4)))
    rank (5)
      i(:5) = i(:5) + lbound(values, kind=c_int64_t)
      address = address_of(values(i(1), i(2), i(3), i(4), i(5)))
    rank (6)
      i(:6) = i(:6) + lbound(values, kind=c_int64_t)
      address = address_of(values(i(1), i(2), i(3), i(4), i(5), i(6)))
    rank (7)
      i(:7) = i(:7) + lbound(values, kind=c_int64_t)
      address = address_of(values(i(1), i(2), i(3), i(4), i(5), i(6), i(7)))
    rank (8)
      i(:8) = i(:8) + lbound(values, kind=c_int64_t)
      address = address_of(values(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8)))
    rank (9)
      i(:9) = i(:9) + lbound(values, kind=c_int64_t)
      address = address_of(values(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8), i(9)))
    rank (10)
      i(:10) = i(:10) + lbound(values, kind=c_int64_t)
      address = address_of(values(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8), i(9), i(10)))
    rank (11)
      i(:11) = i(:11) + lbound(values, kind=c_int64_t)
      address = address_of(values(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8), i(9), i(10), i(11)))
    rank (12)
      i(:12) = i(:12) + lbound(values, kind=c_int64_t)
      address = address_of(values(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8), i(9), i(10), i(11), i(12)))
    rank (13)
      i(:13) = i(:13) + lbound(values, kind=c_int64_t)
      address = address_of(values(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8), i(9), i(10), i(11), i(12), i(13)))
    rank (14)
      i(:14) = i(:14) + lbound(values, kind=c_int64_t)
      address = address_of(values(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8), &
                                  i(9), i(10), i(11), i(12), i(13), i(14)))
    rank (15)
      i(:15) = i(:15) + lbound(values, kind=c_int64_t)
      address = address_of(values(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8), &
                                  i(9), i(10), i(11), i(12), i(13), i(14), i(15)))
    end select
  end function

  integer(c_intptr_t) function address_of(element)
    type(*), target :: element
    address_of = transfer(c_loc(element), address_of)
  end function

  subroutine layout_of_handle(so_far, array, found)
    type(outcome), intent(inout) :: so_far
    type(c_ptr), intent(in) :: array
    type(layout), intent(out) :: found
    type(c_ptr) :: address
    type(c_gridjit_view), pointer :: view
    integer(c_int64_t), pointer :: numbers(:)

    address = c_gridjit_array_view(array)
    if (.not. c_associated(address)) then
      call refuse(so_far, "the gridjit_array has not been made, or has been freed")
      return
    end if
    call c_f_pointer(address, view)
    if (view%rank > most_dimensions) then
      call refuse(so_far, "the gridjit_array has more than the 15 dimensions that Fortran allows")
      return
    end if
    found = layout(transfer(view%data, found%address), view%dtype, view%rank, c_gridjit_dtype_size(view%dtype), &
                   device=view%device)
    if (view%rank == 0) return
    call c_f_pointer(view%shape, numbers, [view%rank])
    found%shape(:view%rank) = numbers
    call c_f_pointer(view%byte_strides, numbers, [view%rank])
    found%byte_strides(:view%rank) = numbers
  end subroutine

  ! It points into `array`, which must be a target.
  type(c_gridjit_view) function view_of(array) result(view)
    type(layout), target :: array
    view = c_gridjit_view(data=transfer(array%address, c_null_ptr), dtype=array%dtype, rank=array%rank, &
                          order=GRIDJIT_ORDER_F, device=array%device)
    view%struct_size = c_sizeof(view)
    if (array%rank == 0) return
    view%shape = c_loc(array%shape)
    if (all(array%shape > 0)) view%byte_strides = c_loc(array%byte_strides)
  end function

  ! gridjit's booleans have one byte.
  logical function is_wide_logical(array)
    type(layout), intent(in) :: array
    is_wide_logical = array%dtype == GRIDJIT_BOOL .and. array%element_bytes > 1
  end function

  ! A dense array on the host with the same dtype and shape.
  subroutine allocate_like(so_far, array, handle, made)
    type(outcome), intent(inout) :: so_far
    type(layout), target :: array
    type(c_ptr), intent(out) :: handle
    type(layout), intent(out) :: made
    call note(so_far, c_gridjit_array_empty(view_of(array), handle))
    call layout_of_handle(so_far, handle, made)
  end subroutine

  ! Both are on the host, and have the same dtype and shape. As targets, they may lead to memory that changes.
  subroutine copy_elements(from, to)
    type(layout), intent(in), target :: from, to
    integer(c_int64_t) :: i(most_dimensions), run
    type(c_ptr) :: source, place
    integer :: d

    if (any(from%shape == 0)) return
    run = 1
    if (all([from%byte_strides(1), to%byte_strides(1), to%element_bytes] == from%element_bytes)) run = from%shape(1)
    i = 0
    do
      source = transfer(from%address + sum(i(:from%rank)*from%byte_strides(:from%rank)), source)
      place = transfer(to%address + sum(i(:to%rank)*to%byte_strides(:to%rank)), place)
      if (from%element_bytes == to%element_bytes) then
        place = memmove(place, source, run*from%element_bytes)
      else
        call convert_truth(source, from%element_bytes, place, to%element_bytes)
      end if
      i(1) = i(1) + run
      do d = 1, from%rank - 1
        if (i(d) < from%shape(d)) exit
        i(d:d + 1) = [0_c_int64_t, i(d + 1) + 1]
      end do
      if (any(i >= from%shape)) return
    end do
  end subroutine

  ! Compilers differ in the bits of a logical.
  subroutine convert_truth(source, source_bytes, place, place_bytes)
    type(c_ptr), value :: source, place
    integer(c_size_t), value :: source_bytes, place_bytes
    integer(c_int8_t), pointer :: from(:), to(:)
    logical :: truth

    call c_f_pointer(source, from, [source_bytes])
    call c_f_pointer(place, to, [place_bytes])
    select case (source_bytes)
    case (1)
      truth = from(1) /= 0
    case (2)
      truth = logical(transfer(from, .true._int16))
    case (4)
      truth = logical(transfer(from, .true._int32))
    case default
      truth = logical(transfer(from, .true._int64))
    end select
    select case (place_bytes)
    case (1)
      to = merge(1_c_int8_t, 0_c_int8_t, truth)
    case (2)
      to = transfer(logical(truth, int16), to)
    case (4)
      to = transfer(logical(truth, int32), to)
    case default
      to = transfer(logical(truth, int64), to)
    end select
  end subroutine
end module
