! What `use gridjit` gives: the calls in Fortran's terms, and all of gridjit.h.
module gridjit
  use gridjit_arrays, only: gridjit_array_create, gridjit_array_shape, gridjit_array_wrap
  use gridjit_axes
  use gridjit_batches
  use gridjit_boxes, only: gridjit_box, gridjit_run_boxes, gridjit_set_axis, gridjit_set_region, gridjit_set_scalar
  use gridjit_c
  use gridjit_calls, only: gridjit_check, gridjit_compile
  use gridjit_engines
  use gridjit_functions
  use gridjit_handles
  use gridjit_outcomes, only: gridjit_string
  use gridjit_outs_real32
  use gridjit_outs_real64
  use gridjit_outs_complex64
  use gridjit_outs_complex128
  use gridjit_outs_int8
  use gridjit_outs_int16
  use gridjit_outs_int32
  use gridjit_outs_int64
  use gridjit_outs_logical8
  use gridjit_outs_logical16
  use gridjit_outs_logical32
  use gridjit_outs_logical64
  use gridjit_outs_array
  use gridjit_settings, only: gridjit_options
  implicit none
end module
