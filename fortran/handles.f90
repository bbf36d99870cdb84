! The objects that gridjit makes. As in C, a copy refers to the same object, which is freed once.
module gridjit_handles
  use, intrinsic :: iso_c_binding
  use gridjit_c
  implicit none
  private
  public :: gridjit_free

  type, abstract, public :: gridjit_object
    type(c_ptr) :: handle = c_null_ptr  ! For the functions of gridjit_c.
  end type

  type, extends(gridjit_object), public :: gridjit_array
  end type

  type, extends(gridjit_object), public :: gridjit_axis
  end type

  type, extends(gridjit_object), public :: gridjit_definitions
  end type

  type, extends(gridjit_object), public :: gridjit_engine
  end type

  type, extends(gridjit_object), public :: gridjit_function
  end type

  type, extends(gridjit_object), public :: gridjit_kernel
    logical :: has_precision = .false.  ! Whether its options chose one.
  end type

contains

  ! One that was never made, or that has been freed, is left alone.
  impure elemental subroutine gridjit_free(object)
    class(gridjit_object), intent(inout) :: object
    call c_gridjit_free(object%handle)
    object%handle = c_null_ptr
  end subroutine
end module
