! Usage: checks cpu | cuda | stop
program checks
  use array_checks
  use many_checks
  use object_checks
  implicit none
  character(8) :: device
  real(real64) :: value

  call get_command_argument(1, device)
  call gridjit_engine_create(engine)
  if (device == "stop") then
    call gridjit_eval(engine, "sine(1)", value, errmsg=message)
    stop "it went on"
  end if
  call check_sections()
  call check_temporaries()
  call check_parts_of_elements()
  call check_kinds()
  call check_logicals()
  call check_precision()
  call check_several_outs()
  call check_axes()
  call check_inputs_and_errors()
  call check_options()
  call check_on_device(trim(device))
  call check_functions()
  call check_c_functions()
  call check_batches()
  call check_tables(trim(device))
  call check_boxes()
  call check_boxes_of_one_array()
  call check_what_boxes_keep()
  call check_boxes_on_device(trim(device))
  call gridjit_free(engine)
  if (failures > 0) error stop "some checks failed"
end program
