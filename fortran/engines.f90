! Engines, and the constants and functions that a host adds to them.
module gridjit_engines
  use, intrinsic :: iso_c_binding
  use gridjit_c
  use gridjit_handles
  use gridjit_outcomes
  implicit none
  private
  public :: gridjit_engine_create, gridjit_engine_clear_cache, gridjit_add_constant, gridjit_add_functions, &
            gridjit_add_native, gridjit_callback, gridjit_version

  abstract interface
    ! Several threads may call it at once.
    real(c_double) function gridjit_callback(data, arguments) bind(c)
      import
      type(c_ptr), value :: data
      real(c_double), intent(in) :: arguments(*)
    end function
  end interface

  interface gridjit_add_constant
    module procedure add_real_constant, add_complex_constant
  end interface

contains

  ! A size of 0 turns that cache off.
  subroutine gridjit_engine_create(engine, definitions, cache_dir, disk_cache_bytes, memory_cache_entries, cpu_target, &
                                   stat, errmsg)
    type(gridjit_engine), intent(out) :: engine
    type(gridjit_definitions), intent(in), optional :: definitions
    character(*), intent(in), optional :: cache_dir, cpu_target
    integer(c_int64_t), intent(in), optional :: disk_cache_bytes
    integer, intent(in), optional :: memory_cache_entries
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: so_far
    type(c_gridjit_engine_options) :: options
    character(:, c_char), allocatable, target :: folder, target_name
    type(c_ptr) :: plain

    options%struct_size = c_sizeof(options)
    if (present(cache_dir)) then
      folder = c_string(cache_dir)
      options%cache_dir = c_loc(folder)
    end if
    if (present(cpu_target)) then
      target_name = c_string(cpu_target)
      options%cpu_target = c_loc(target_name)
    end if
    if (present(disk_cache_bytes)) then
      options%disk_cache_bytes = disk_cache_bytes
      if (disk_cache_bytes == 0) options%no_disk_cache = 1
    end if
    if (present(memory_cache_entries)) then
      options%memory_cache_entries = memory_cache_entries
      if (memory_cache_entries == 0) options%no_memory_cache = 1
    end if
    if (options%disk_cache_bytes < 0 .or. options%memory_cache_entries < 0) then
      call refuse(so_far, "the size of a cache cannot be negative")
    else
      call note(so_far, c_gridjit_engine_create(options, engine%handle))
    end if
    if (present(definitions) .and. .not. failed(so_far)) then
      if (c_associated(definitions%handle)) then
        plain = engine%handle
        call note(so_far, c_gridjit_engine_with_definitions(plain, definitions%handle, engine%handle))
        call c_gridjit_free(plain)
      end if
    end if
    call report(so_far, stat, errmsg)
  end subroutine

  subroutine gridjit_engine_clear_cache(engine, stat, errmsg)
    type(gridjit_engine), intent(in) :: engine
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: so_far
    call note(so_far, c_gridjit_engine_clear_cache(engine%handle))
    call report(so_far, stat, errmsg)
  end subroutine

  ! The first definition makes the object.
  subroutine provide(so_far, definitions)
    type(outcome), intent(inout) :: so_far
    type(gridjit_definitions), intent(inout) :: definitions
    if (.not. c_associated(definitions%handle)) call note(so_far, c_gridjit_definitions_create(definitions%handle))
  end subroutine

  subroutine add_real_constant(definitions, name, value, stat, errmsg)
    type(gridjit_definitions), intent(inout) :: definitions
    character(*), intent(in) :: name
    real(c_double), intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: so_far
    call provide(so_far, definitions)
    call note(so_far, c_gridjit_add_constant(definitions%handle, c_string(name), value))
    call report(so_far, stat, errmsg)
  end subroutine

  subroutine add_complex_constant(definitions, name, value, stat, errmsg)
    type(gridjit_definitions), intent(inout) :: definitions
    character(*), intent(in) :: name
    complex(c_double), intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: so_far
    call provide(so_far, definitions)
    call note(so_far, c_gridjit_add_complex_constant(definitions%handle, c_string(name), real(value), aimag(value)))
    call report(so_far, stat, errmsg)
  end subroutine

  subroutine gridjit_add_functions(definitions, text, stat, errmsg)
    type(gridjit_definitions), intent(inout) :: definitions
    character(*), intent(in) :: text
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: so_far
    call provide(so_far, definitions)
    call note(so_far, c_gridjit_add_functions(definitions%handle, c_string(text)))
    call report(so_far, stat, errmsg)
  end subroutine

  subroutine gridjit_add_native(definitions, name, arity, callback, data, cuda_source, stat, errmsg)
    type(gridjit_definitions), intent(inout) :: definitions
    character(*), intent(in) :: name
    integer, intent(in) :: arity
    procedure(gridjit_callback), optional :: callback
    type(c_ptr), optional :: data
    character(*), intent(in), optional :: cuda_source
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(outcome) :: so_far
    type(c_gridjit_native) :: native
    character(:, c_char), allocatable, target :: source

    native%struct_size = c_sizeof(native)
    native%arity = arity
    if (present(callback)) native%callback = c_funloc(callback)
    if (present(data)) native%data = data
    if (present(cuda_source)) then
      source = c_string(cuda_source)
      native%cuda_source = c_loc(source)
    end if
    call provide(so_far, definitions)
    call note(so_far, c_gridjit_add_native(definitions%handle, c_string(name), native))
    call report(so_far, stat, errmsg)
  end subroutine

  ! The library's, with blanks after it.
  character(16) function gridjit_version()
    type(c_ptr) :: text
    text = c_gridjit_version()
    gridjit_version = gridjit_string(text)
  end function
end module
