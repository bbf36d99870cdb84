! What `use gridjit` gives: the calls in Fortran's terms, and all of gridjit.h.
module gridjit
  use gridjit_arrays
  use gridjit_axes
  use gridjit_c
  use gridjit_calls
  use gridjit_engines
  use gridjit_functions
  use gridjit_handles
  use gridjit_outcomes, only: gridjit_string
  use gridjit_settings, only: gridjit_options
  implicit none
end module
