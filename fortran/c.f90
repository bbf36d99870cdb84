! gridjit.h as it stands, in its order. A function or a structure has its C name after `c_`, a handle is a c_ptr, and
! an optional argument that is left out is NULL. After a change to the header, the test fortran-agrees lists what to
! change here.
!
! Each structure is passed as a target. Otherwise gfortran concludes that the function keeps none of the addresses in
! it, and that later calls leave that memory alone.
module gridjit_c
  use, intrinsic :: iso_c_binding, only: c_char, c_double, c_funptr, c_int, c_int64_t, c_null_funptr, c_null_ptr, &
                                         c_ptr, c_size_t
  implicit none
  private :: c_char, c_double, c_funptr, c_int, c_int64_t, c_null_funptr, c_null_ptr, c_ptr, c_size_t

  ! GRIDJIT_VERSION, whose own name Fortran would not tell from the function's.
  character(*), parameter :: GRIDJIT_VERSION_STRING = "0.2.0"
  integer(c_int), parameter :: GRIDJIT_VERSION_MAJOR = 0, GRIDJIT_VERSION_MINOR = 2, GRIDJIT_VERSION_PATCH = 0

  enum, bind(c)
    enumerator :: GRIDJIT_OK = 0
    enumerator :: GRIDJIT_ERROR_OTHER = 1
    enumerator :: GRIDJIT_ERROR_SYNTAX = 2
    enumerator :: GRIDJIT_ERROR_NAME = 3
    enumerator :: GRIDJIT_ERROR_TYPE = 4
    enumerator :: GRIDJIT_ERROR_LIMIT = 5
    enumerator :: GRIDJIT_ERROR_UNSUPPORTED = 6
    enumerator :: GRIDJIT_ERROR_ARGUMENT = 7
    enumerator :: GRIDJIT_ERROR_EXTENT = 8
    enumerator :: GRIDJIT_ERROR_BOUNDS = 9
    enumerator :: GRIDJIT_ERROR_MEMORY = 10
    enumerator :: GRIDJIT_ERROR_DEVICE = 11
    enumerator :: GRIDJIT_ERROR_COMPILER = 12
    enumerator :: GRIDJIT_ERROR_CANCELLED = 13
  end enum

  enum, bind(c)
    enumerator :: GRIDJIT_NO_DTYPE = 0
    enumerator :: GRIDJIT_INT8 = 1
    enumerator :: GRIDJIT_INT16 = 2
    enumerator :: GRIDJIT_INT32 = 3
    enumerator :: GRIDJIT_INT64 = 4
    enumerator :: GRIDJIT_UINT8 = 5
    enumerator :: GRIDJIT_UINT16 = 6
    enumerator :: GRIDJIT_UINT32 = 7
    enumerator :: GRIDJIT_UINT64 = 8
    enumerator :: GRIDJIT_FLOAT32 = 9
    enumerator :: GRIDJIT_FLOAT64 = 10
    enumerator :: GRIDJIT_COMPLEX64 = 11
    enumerator :: GRIDJIT_COMPLEX128 = 12
    enumerator :: GRIDJIT_BOOL = 13
  end enum

  enum, bind(c)
    enumerator :: GRIDJIT_ORDER_C = 0
    enumerator :: GRIDJIT_ORDER_F = 1
  end enum

  enum, bind(c)
    enumerator :: GRIDJIT_ROLE_INPUT = 0
    enumerator :: GRIDJIT_ROLE_BARE_INPUT = 1
    enumerator :: GRIDJIT_ROLE_AXIS = 2
    enumerator :: GRIDJIT_ROLE_ASSIGNED = 3
    enumerator :: GRIDJIT_ROLE_TARGET = 4
  end enum

  type, bind(c) :: c_gridjit_names
    integer(c_size_t) :: count = 0
    type(c_ptr) :: names = c_null_ptr
  end type

  type, bind(c) :: c_gridjit_span
    integer(c_size_t) :: offset = 0, length = 0
    integer(c_int) :: line = 0, column = 0
  end type

  type, bind(c) :: c_gridjit_view
    type(c_ptr) :: data = c_null_ptr
    integer(c_int) :: dtype = 0, rank = 0
    type(c_ptr) :: shape = c_null_ptr
    integer(c_int) :: order = 0
    type(c_ptr) :: byte_strides = c_null_ptr, device = c_null_ptr
    integer(c_size_t) :: struct_size = 0
  end type

  type, bind(c) :: c_gridjit_native
    integer(c_size_t) :: arity = 0
    type(c_funptr) :: callback = c_null_funptr
    type(c_ptr) :: data = c_null_ptr, cuda_source = c_null_ptr, cuda_name = c_null_ptr
    integer(c_size_t) :: struct_size = 0
  end type

  type, bind(c) :: c_gridjit_engine_options
    type(c_ptr) :: cache_dir = c_null_ptr
    integer(c_int64_t) :: disk_cache_bytes = 0
    integer(c_size_t) :: memory_cache_entries = 0
    type(c_ptr) :: cpu_target = c_null_ptr
    integer(c_int) :: no_disk_cache = 0, no_memory_cache = 0
    integer(c_size_t) :: struct_size = 0
  end type

  type, bind(c) :: c_gridjit_engine_state
    type(c_ptr) :: cpu_target = c_null_ptr
    integer(c_int64_t) :: compiled = 0, from_disk = 0, resident = 0
    real(c_double) :: compile_seconds = 0
    type(c_ptr) :: cache_dir = c_null_ptr
    integer(c_int64_t) :: cache_entries = 0, cache_bytes = 0, cache_capacity = 0
    type(c_ptr) :: cache_problem = c_null_ptr
    integer(c_size_t) :: struct_size = 0
  end type

  type, bind(c) :: c_gridjit_results
    integer(c_size_t) :: count = 0
    type(c_ptr) :: names = c_null_ptr, arrays = c_null_ptr
    integer(c_size_t) :: struct_size = 0
  end type

  type, bind(c) :: c_gridjit_column
    type(c_ptr) :: data = c_null_ptr
    integer(c_int64_t) :: byte_stride = 0
  end type

  type, bind(c) :: c_gridjit_function_code
    integer(c_size_t) :: parameter_count = 0, result_count = 0
    type(c_funptr) :: of_arrays = c_null_funptr, of_scalars = c_null_funptr
    integer(c_size_t) :: struct_size = 0
  end type

  type, bind(c) :: c_gridjit_device_function
    type(c_ptr) :: source = c_null_ptr
    integer(c_size_t) :: result_count = 0, struct_size = 0
  end type

  type, bind(c) :: c_gridjit_dimension_info
    type(c_ptr) :: name = c_null_ptr
    integer(c_int64_t) :: first = 0, extent = 0
    integer(c_int) :: holds_components = 0
  end type

  type, bind(c) :: c_gridjit_result_info
    type(c_ptr) :: name = c_null_ptr
    integer(c_int) :: dtype = 0, rank = 0
    type(c_ptr) :: dimensions = c_null_ptr
  end type

  type, bind(c) :: c_gridjit_description
    integer(c_size_t) :: result_count = 0
    type(c_ptr) :: results = c_null_ptr
    type(c_gridjit_names) :: subscripted, axes_read, axes_repeated
    integer(c_size_t) :: struct_size = 0
  end type

  type, bind(c) :: c_gridjit_subscript_info
    type(c_ptr) :: array = c_null_ptr
    integer(c_size_t) :: dimension = 0
    type(c_ptr) :: index = c_null_ptr
    integer(c_size_t) :: binding = 0
    integer(c_int64_t) :: factor = 0
    integer(c_int) :: role = 0, is_alone = 0
  end type

  type, bind(c) :: c_gridjit_details
    integer(c_size_t) :: subscript_count = 0
    type(c_ptr) :: subscripts = c_null_ptr
    integer(c_size_t) :: result_count = 0
    type(c_ptr) :: axes_unused = c_null_ptr, is_whole = c_null_ptr
    integer(c_size_t) :: struct_size = 0
  end type

  type, bind(c) :: c_gridjit_split_loop
    type(c_ptr) :: name = c_null_ptr
    integer(c_int64_t) :: extent = 0
    integer(c_int) :: is_reduced = 0
  end type

  type, bind(c) :: c_gridjit_split_dimension
    integer(c_int64_t) :: loop = 0, first = 0, extent = 0
  end type

  type, bind(c) :: c_gridjit_split_operand
    type(c_ptr) :: input = c_null_ptr
    integer(c_int64_t) :: stage = 0
    integer(c_int) :: rank = 0
    type(c_ptr) :: dimensions = c_null_ptr
  end type

  type, bind(c) :: c_gridjit_split_stage
    integer(c_size_t) :: loop_count = 0
    type(c_ptr) :: loops = c_null_ptr
    integer(c_size_t) :: operand_count = 0
    type(c_ptr) :: operands = c_null_ptr
    integer(c_int) :: rank = 0
    type(c_ptr) :: output = c_null_ptr
    integer(c_int64_t) :: result = 0
  end type

  type, bind(c) :: c_gridjit_split_cut
    type(c_ptr) :: input = c_null_ptr
    integer(c_size_t) :: dimension = 0
  end type

  type, bind(c) :: c_gridjit_split_plan
    type(c_gridjit_description) :: description
    integer(c_size_t) :: stage_count = 0
    type(c_ptr) :: stages = c_null_ptr
    integer(c_size_t) :: struct_size = 0
  end type

  type, bind(c) :: c_gridjit_cpu_info
    type(c_ptr) :: name = c_null_ptr
    integer(c_int) :: threads = 0
    type(c_ptr) :: compiler = c_null_ptr
    type(c_gridjit_names) :: targets
    integer(c_size_t) :: struct_size = 0
  end type

  type, bind(c) :: c_gridjit_gpu_info
    type(c_ptr) :: name = c_null_ptr, arch = c_null_ptr
    integer(c_int64_t) :: memory_bytes = 0
    type(c_ptr) :: problem = c_null_ptr
  end type

  type, bind(c) :: c_gridjit_cuda_info
    type(c_ptr) :: driver = c_null_ptr
    type(c_gridjit_names) :: compilers
    integer(c_size_t) :: gpu_count = 0
    type(c_ptr) :: gpus = c_null_ptr, problem = c_null_ptr
    integer(c_size_t) :: struct_size = 0
  end type

  type, bind(c) :: c_gridjit_builtin
    type(c_gridjit_names) :: names
    type(c_ptr) :: parameters = c_null_ptr, summary = c_null_ptr
  end type

  type, bind(c) :: c_gridjit_builtins
    integer(c_size_t) :: count = 0
    type(c_ptr) :: functions = c_null_ptr
    integer(c_size_t) :: struct_size = 0
  end type

  interface
    subroutine c_gridjit_free(object) bind(c, name="gridjit_free")
      import
      type(c_ptr), value :: object
    end subroutine

    ! Errors

    type(c_ptr) function c_gridjit_error_message() bind(c, name="gridjit_error_message")
      import
    end function

    type(c_ptr) function c_gridjit_error_cause() bind(c, name="gridjit_error_cause")
      import
    end function

    type(c_ptr) function c_gridjit_error_span() bind(c, name="gridjit_error_span")
      import
    end function

    type(c_ptr) function c_gridjit_error_code() bind(c, name="gridjit_error_code")
      import
    end function

    type(c_ptr) function c_gridjit_error_subject() bind(c, name="gridjit_error_subject")
      import
    end function

    ! Axes

    integer(c_int) function c_gridjit_linspace(a, b, n, axis) bind(c, name="gridjit_linspace")
      import
      real(c_double), value :: a, b
      integer(c_int64_t), value :: n
      type(c_ptr), intent(out) :: axis
    end function

    integer(c_int) function c_gridjit_cells(a, b, n, axis) bind(c, name="gridjit_cells")
      import
      real(c_double), value :: a, b
      integer(c_int64_t), value :: n
      type(c_ptr), intent(out) :: axis
    end function

    integer(c_int) function c_gridjit_periodic(a, b, n, axis) bind(c, name="gridjit_periodic")
      import
      real(c_double), value :: a, b
      integer(c_int64_t), value :: n
      type(c_ptr), intent(out) :: axis
    end function

    integer(c_int) function c_gridjit_geomspace(a, b, n, axis) bind(c, name="gridjit_geomspace")
      import
      real(c_double), value :: a, b
      integer(c_int64_t), value :: n
      type(c_ptr), intent(out) :: axis
    end function

    integer(c_int) function c_gridjit_range(n, axis) bind(c, name="gridjit_range")
      import
      integer(c_int64_t), value :: n
      type(c_ptr), intent(out) :: axis
    end function

    integer(c_int) function c_gridjit_axis_create(coordinates, n, axis) bind(c, name="gridjit_axis_create")
      import
      real(c_double), intent(in) :: coordinates(*)
      integer(c_int64_t), value :: n
      type(c_ptr), intent(out) :: axis
    end function

    integer(c_int) function c_gridjit_axis_window(axis, lo, hi, window) bind(c, name="gridjit_axis_window")
      import
      type(c_ptr), value :: axis
      integer(c_int64_t), value :: lo, hi
      type(c_ptr), intent(out) :: window
    end function

    integer(c_int) function c_gridjit_axis_size(axis, size) bind(c, name="gridjit_axis_size")
      import
      type(c_ptr), value :: axis
      integer(c_int64_t), intent(out) :: size
    end function

    integer(c_int) function c_gridjit_axis_read(axis, first, count, coordinates) bind(c, name="gridjit_axis_read")
      import
      type(c_ptr), value :: axis
      integer(c_int64_t), value :: first, count
      real(c_double), intent(out) :: coordinates(*)
    end function

    ! Arrays

    integer(c_int) function c_gridjit_parse_dtype(name, dtype) bind(c, name="gridjit_parse_dtype")
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), intent(out) :: dtype
    end function

    type(c_ptr) function c_gridjit_dtype_name(dtype) bind(c, name="gridjit_dtype_name")
      import
      integer(c_int), value :: dtype
    end function

    integer(c_size_t) function c_gridjit_dtype_size(dtype) bind(c, name="gridjit_dtype_size")
      import
      integer(c_int), value :: dtype
    end function

    integer(c_int) function c_gridjit_array_empty(like, array) bind(c, name="gridjit_array_empty")
      import
      type(c_gridjit_view), target :: like
      type(c_ptr), intent(out) :: array
    end function

    integer(c_int) function c_gridjit_array_wrap(view, array) bind(c, name="gridjit_array_wrap")
      import
      type(c_gridjit_view), target :: view
      type(c_ptr), intent(out) :: array
    end function

    integer(c_int) function c_gridjit_array_to(array, device, moved) bind(c, name="gridjit_array_to")
      import
      type(c_ptr), value :: array
      character(kind=c_char), intent(in) :: device(*)
      type(c_ptr), intent(out) :: moved
    end function

    type(c_ptr) function c_gridjit_array_view(array) bind(c, name="gridjit_array_view")
      import
      type(c_ptr), value :: array
    end function

    integer(c_int) function c_gridjit_array_read(array, dtype, count, elements) bind(c, name="gridjit_array_read")
      import
      type(c_ptr), value :: array, elements
      integer(c_int), value :: dtype
      integer(c_int64_t), value :: count
    end function

    ! The arguments of a call

    integer(c_int) function c_gridjit_arguments_create(arguments) bind(c, name="gridjit_arguments_create")
      import
      type(c_ptr), intent(out) :: arguments
    end function

    integer(c_int) function c_gridjit_set_axis(arguments, name, axis) bind(c, name="gridjit_set_axis")
      import
      type(c_ptr), value :: arguments, axis
      character(kind=c_char), intent(in) :: name(*)
    end function

    integer(c_int) function c_gridjit_set_scalar(arguments, name, value) bind(c, name="gridjit_set_scalar")
      import
      type(c_ptr), value :: arguments
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: value
    end function

    integer(c_int) function c_gridjit_set_integer(arguments, name, value) bind(c, name="gridjit_set_integer")
      import
      type(c_ptr), value :: arguments
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), value :: value
    end function

    integer(c_int) function c_gridjit_set_unsigned(arguments, name, value) bind(c, name="gridjit_set_unsigned")
      import
      type(c_ptr), value :: arguments
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), value :: value
    end function

    integer(c_int) function c_gridjit_set_complex(arguments, name, real, imaginary) bind(c, name="gridjit_set_complex")
      import
      type(c_ptr), value :: arguments
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: real, imaginary
    end function

    integer(c_int) function c_gridjit_set_array(arguments, name, view) bind(c, name="gridjit_set_array")
      import
      type(c_ptr), value :: arguments
      character(kind=c_char), intent(in) :: name(*)
      type(c_gridjit_view), target :: view
    end function

    integer(c_int) function c_gridjit_declare_input(arguments, name) bind(c, name="gridjit_declare_input")
      import
      type(c_ptr), value :: arguments
      character(kind=c_char), intent(in) :: name(*)
    end function

    integer(c_int) function c_gridjit_set_out(arguments, name, view) bind(c, name="gridjit_set_out")
      import
      type(c_ptr), value :: arguments
      character(kind=c_char), intent(in), optional :: name(*)
      type(c_gridjit_view), target, optional :: view
    end function

    integer(c_int) function c_gridjit_set_option(arguments, name, value) bind(c, name="gridjit_set_option")
      import
      type(c_ptr), value :: arguments
      character(kind=c_char), intent(in) :: name(*)
      character(kind=c_char), intent(in), optional :: value(*)
    end function

    integer(c_int) function c_gridjit_set_stream(arguments, stream) bind(c, name="gridjit_set_stream")
      import
      type(c_ptr), value :: arguments, stream
    end function

    integer(c_int) function c_gridjit_set_should_stop(arguments, should_stop, data) &
        bind(c, name="gridjit_set_should_stop")
      import
      type(c_ptr), value :: arguments, data
      type(c_funptr), value :: should_stop
    end function

    integer(c_int) function c_gridjit_set_progress(arguments, progress, data) bind(c, name="gridjit_set_progress")
      import
      type(c_ptr), value :: arguments, data
      type(c_funptr), value :: progress
    end function

    ! What a host adds

    integer(c_int) function c_gridjit_definitions_create(definitions) bind(c, name="gridjit_definitions_create")
      import
      type(c_ptr), intent(out) :: definitions
    end function

    integer(c_int) function c_gridjit_add_constant(definitions, name, value) bind(c, name="gridjit_add_constant")
      import
      type(c_ptr), value :: definitions
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: value
    end function

    integer(c_int) function c_gridjit_add_complex_constant(definitions, name, real, imaginary) &
        bind(c, name="gridjit_add_complex_constant")
      import
      type(c_ptr), value :: definitions
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: real, imaginary
    end function

    integer(c_int) function c_gridjit_add_functions(definitions, text) bind(c, name="gridjit_add_functions")
      import
      type(c_ptr), value :: definitions
      character(kind=c_char), intent(in) :: text(*)
    end function

    integer(c_int) function c_gridjit_add_native(definitions, name, native) bind(c, name="gridjit_add_native")
      import
      type(c_ptr), value :: definitions
      character(kind=c_char), intent(in) :: name(*)
      type(c_gridjit_native), target :: native
    end function

    ! Engines

    type(c_gridjit_engine_options) function c_gridjit_default_engine_options() &
        bind(c, name="gridjit_default_engine_options")
      import
    end function

    integer(c_int) function c_gridjit_engine_create(options, engine) bind(c, name="gridjit_engine_create")
      import
      type(c_gridjit_engine_options), target, optional :: options
      type(c_ptr), intent(out) :: engine
    end function

    integer(c_int) function c_gridjit_engine_with_definitions(engine, definitions, changed) &
        bind(c, name="gridjit_engine_with_definitions")
      import
      type(c_ptr), value :: engine, definitions
      type(c_ptr), intent(out) :: changed
    end function

    integer(c_int) function c_gridjit_engine_inspect(engine, state) bind(c, name="gridjit_engine_inspect")
      import
      type(c_ptr), value :: engine
      type(c_ptr), intent(out) :: state
    end function

    integer(c_int) function c_gridjit_engine_clear_cache(engine) bind(c, name="gridjit_engine_clear_cache")
      import
      type(c_ptr), value :: engine
    end function

    ! Evaluating

    integer(c_int) function c_gridjit_eval(engine, formula, arguments, result) bind(c, name="gridjit_eval")
      import
      type(c_ptr), value :: engine, arguments
      character(kind=c_char), intent(in) :: formula(*)
      type(c_ptr), intent(out), optional :: result
    end function

    integer(c_int) function c_gridjit_eval_all(engine, formula, arguments, results) bind(c, name="gridjit_eval_all")
      import
      type(c_ptr), value :: engine, arguments
      character(kind=c_char), intent(in) :: formula(*)
      type(c_ptr), intent(out), optional :: results
    end function

    integer(c_int) function c_gridjit_compile(engine, formula, arguments, kernel) bind(c, name="gridjit_compile")
      import
      type(c_ptr), value :: engine, arguments
      character(kind=c_char), intent(in) :: formula(*)
      type(c_ptr), intent(out) :: kernel
    end function

    integer(c_int) function c_gridjit_kernel_eval(kernel, arguments, result) bind(c, name="gridjit_kernel_eval")
      import
      type(c_ptr), value :: kernel, arguments
      type(c_ptr), intent(out), optional :: result
    end function

    integer(c_int) function c_gridjit_kernel_eval_all(kernel, arguments, results) &
        bind(c, name="gridjit_kernel_eval_all")
      import
      type(c_ptr), value :: kernel, arguments
      type(c_ptr), intent(out), optional :: results
    end function

    integer(c_int) function c_gridjit_kernel_run_boxes(kernel, shared, count, boxes) &
        bind(c, name="gridjit_kernel_run_boxes")
      import
      type(c_ptr), value :: kernel, shared
      integer(c_size_t), value :: count
      type(c_ptr) :: boxes(*)
    end function

    integer(c_int) function c_gridjit_kernel_inputs(kernel, inputs) bind(c, name="gridjit_kernel_inputs")
      import
      type(c_ptr), value :: kernel
      type(c_ptr), intent(out) :: inputs
    end function

    integer(c_int) function c_gridjit_kernel_results(kernel, results) bind(c, name="gridjit_kernel_results")
      import
      type(c_ptr), value :: kernel
      type(c_ptr), intent(out) :: results
    end function

    ! Functions of one point

    integer(c_int) function c_gridjit_set_variable(options, name, address) bind(c, name="gridjit_set_variable")
      import
      type(c_ptr), value :: options, address
      character(kind=c_char), intent(in) :: name(*)
    end function

    integer(c_int) function c_gridjit_set_table(options, name, view) bind(c, name="gridjit_set_table")
      import
      type(c_ptr), value :: options
      character(kind=c_char), intent(in) :: name(*)
      type(c_gridjit_view), target :: view
    end function

    integer(c_int) function c_gridjit_set_table_in_place(options, name, view) &
        bind(c, name="gridjit_set_table_in_place")
      import
      type(c_ptr), value :: options
      character(kind=c_char), intent(in) :: name(*)
      type(c_gridjit_view), target :: view
    end function

    integer(c_int) function c_gridjit_function_create(engine, formula, parameter_count, parameters, options, function) &
        bind(c, name="gridjit_function_create")
      import
      type(c_ptr), value :: engine, options
      character(kind=c_char), intent(in) :: formula(*)
      integer(c_size_t), value :: parameter_count
      type(c_ptr) :: parameters(*)
      type(c_ptr), intent(out) :: function
    end function

    type(c_ptr) function c_gridjit_function_get_code(function) bind(c, name="gridjit_function_get_code")
      import
      type(c_ptr), value :: function
    end function

    integer(c_int) function c_gridjit_function_batch(function, count, argument_count, arguments, result_count, &
        results) bind(c, name="gridjit_function_batch")
      import
      type(c_ptr), value :: function
      integer(c_size_t), value :: count, argument_count, result_count
      type(c_gridjit_column), target :: arguments(*), results(*)
    end function

    integer(c_int) function c_gridjit_function_compile_batch(function) bind(c, name="gridjit_function_compile_batch")
      import
      type(c_ptr), value :: function
    end function

    integer(c_int) function c_gridjit_device_function_create(engine, name, formula, parameter_count, parameters, &
        options, function) bind(c, name="gridjit_device_function_create")
      import
      type(c_ptr), value :: engine, options
      character(kind=c_char), intent(in) :: name(*), formula(*)
      integer(c_size_t), value :: parameter_count
      type(c_ptr) :: parameters(*)
      type(c_ptr), intent(out) :: function
    end function

    ! Asking without running

    integer(c_int) function c_gridjit_check(engine, formula, arguments) bind(c, name="gridjit_check")
      import
      type(c_ptr), value :: engine, arguments
      character(kind=c_char), intent(in) :: formula(*)
    end function

    integer(c_int) function c_gridjit_inputs_of(engine, formula, arguments, inputs) bind(c, name="gridjit_inputs_of")
      import
      type(c_ptr), value :: engine, arguments
      character(kind=c_char), intent(in) :: formula(*)
      type(c_ptr), intent(out) :: inputs
    end function

    integer(c_int) function c_gridjit_result_names(formula, arguments, results) bind(c, name="gridjit_result_names")
      import
      character(kind=c_char), intent(in) :: formula(*)
      type(c_ptr), value :: arguments
      type(c_ptr), intent(out) :: results
    end function

    integer(c_int) function c_gridjit_describe(engine, formula, arguments, description) &
        bind(c, name="gridjit_describe")
      import
      type(c_ptr), value :: engine, arguments
      character(kind=c_char), intent(in) :: formula(*)
      type(c_ptr), intent(out) :: description
    end function

    integer(c_int) function c_gridjit_describe_details(engine, formula, arguments, details) &
        bind(c, name="gridjit_describe_details")
      import
      type(c_ptr), value :: engine, arguments
      character(kind=c_char), intent(in) :: formula(*)
      type(c_ptr), intent(out) :: details
    end function

    integer(c_int) function c_gridjit_show(engine, listing, formula, arguments, arch, text) &
        bind(c, name="gridjit_show")
      import
      type(c_ptr), value :: engine, arguments
      character(kind=c_char), intent(in) :: listing(*), formula(*)
      character(kind=c_char), intent(in), optional :: arch(*)
      type(c_ptr), intent(out) :: text
    end function

    ! Blocks for schedulers

    integer(c_int) function c_gridjit_split_create(engine, formula, arguments, split) &
        bind(c, name="gridjit_split_create")
      import
      type(c_ptr), value :: engine, arguments
      character(kind=c_char), intent(in) :: formula(*)
      type(c_ptr), intent(out) :: split
    end function

    integer(c_int) function c_gridjit_split_get_plan(split, plan) bind(c, name="gridjit_split_get_plan")
      import
      type(c_ptr), value :: split
      type(c_ptr), intent(out) :: plan
    end function

    integer(c_int) function c_gridjit_split_across(split, cut_count, cuts, across) bind(c, name="gridjit_split_across")
      import
      type(c_ptr), value :: split
      integer(c_size_t), value :: cut_count
      type(c_gridjit_split_cut), target :: cuts(*)
      type(c_ptr), intent(out) :: across
    end function

    integer(c_int) function c_gridjit_split_reach(split, stage, begins, ends, operand, reach_begins, reach_ends) &
        bind(c, name="gridjit_split_reach")
      import
      type(c_ptr), value :: split
      integer(c_size_t), value :: stage, operand
      integer(c_int64_t), intent(in) :: begins(*), ends(*)
      integer(c_int64_t), intent(out) :: reach_begins(*), reach_ends(*)
    end function

    integer(c_int) function c_gridjit_split_run(split, stage, begins, ends, operands, block) &
        bind(c, name="gridjit_split_run")
      import
      type(c_ptr), value :: split
      integer(c_size_t), value :: stage
      integer(c_int64_t), intent(in) :: begins(*), ends(*)
      type(c_gridjit_view), target :: operands(*)
      type(c_ptr), intent(out) :: block
    end function

    integer(c_int) function c_gridjit_split_combine(split, stage, parts, totals) bind(c, name="gridjit_split_combine")
      import
      type(c_ptr), value :: split
      integer(c_size_t), value :: stage
      type(c_gridjit_view), target :: parts(*)
      type(c_ptr), intent(out) :: totals
    end function

    ! Streams

    integer(c_int) function c_gridjit_event_create(device, stream, event) bind(c, name="gridjit_event_create")
      import
      character(kind=c_char), intent(in) :: device(*)
      type(c_ptr), value :: stream
      type(c_ptr), intent(out) :: event
    end function

    integer(c_int) function c_gridjit_event_is_done(event, is_done) bind(c, name="gridjit_event_is_done")
      import
      type(c_ptr), value :: event
      integer(c_int), intent(out) :: is_done
    end function

    integer(c_int) function c_gridjit_event_wait(event) bind(c, name="gridjit_event_wait")
      import
      type(c_ptr), value :: event
    end function

    integer(c_int) function c_gridjit_event_precede(event, stream) bind(c, name="gridjit_event_precede")
      import
      type(c_ptr), value :: event, stream
    end function

    ! This build and this machine

    type(c_ptr) function c_gridjit_version() bind(c, name="gridjit_version")
      import
    end function

    integer(c_int) function c_gridjit_get_cpu_info(info) bind(c, name="gridjit_get_cpu_info")
      import
      type(c_ptr), intent(out) :: info
    end function

    integer(c_int) function c_gridjit_get_cuda_info(info) bind(c, name="gridjit_get_cuda_info")
      import
      type(c_ptr), intent(out) :: info
    end function

    integer(c_int) function c_gridjit_get_builtins(builtins) bind(c, name="gridjit_get_builtins")
      import
      type(c_ptr), intent(out) :: builtins
    end function

    integer(c_int) function c_gridjit_add_nvrtc_folder(folder) bind(c, name="gridjit_add_nvrtc_folder")
      import
      character(kind=c_char), intent(in) :: folder(*)
    end function

    integer(c_int) function c_gridjit_release_gpu_memory() bind(c, name="gridjit_release_gpu_memory")
      import
    end function
  end interface
end module
