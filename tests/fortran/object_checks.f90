! Axes, kernels, arrays on a device, definitions, functions and options.
module object_checks
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env
  use support
  implicit none

  real(real64) :: latest_share = 0

contains

  subroutine check_axes()
    type(gridjit_axis) :: axes(7), none
    real(real64), allocatable :: x(:)
    real(real64) :: v(3, 2)

    call gridjit_linspace(0d0, 1d0, 3, axes(1))
    call gridjit_cells(0d0, 1d0, 2_int64, axes(2))
    call gridjit_periodic(0d0, 1d0, 2, axes(3))
    call gridjit_geomspace(1d0, 4d0, 2, axes(4))
    call gridjit_range(2, axes(5))
    call gridjit_axis_window(axes(1), 1, 4, axes(6))
    call gridjit_axis_read(axes(6), x)
    call expect(all(x == [0.5d0, 1d0, 1.5d0]), "a window")
    call gridjit_axis_create(x(::2), axes(7))
    call gridjit_eval(engine, "x + 10*y", v, "x", axes(1), "y", axes(2))
    call expect(all(v(:, 2) == [7.5d0, 8d0, 8.5d0]), "axes in the order of the dimensions")
    call gridjit_eval(engine, "sum(a + 10*b + 100*c + 1000*d)", v(1, 1), "a", axes(3), "b", axes(4), "c", axes(5), &
                      "d", axes(7))
    call expect(v(1, 1) == 8*(0.5d0 + 50 + 100 + 2000), "the other axes")
    call gridjit_free(axes)
    call gridjit_free(axes)
    call gridjit_range(2.5, none, status, message)
    call expect_refusal("n must be an integer")
    call gridjit_eval(engine, "x", v, "x", axes(1), stat=status, errmsg=message)
    call expect_refusal("the axis")
  end subroutine

  subroutine check_inputs_and_errors()
    character(40) :: padded, name
    real(real64) :: total

    padded = "a + 2*b + 4*c + 8*d"
    name = "a"
    call gridjit_eval(engine, padded, total, name, 1, names=["b ", "c ", "d "], values=[1d0, 0d0, 1d0])
    call expect(total == 11, "padded texts, and scalars from lists")
    call gridjit_eval(engine, "a+b+c+d+e+f+g+h+k+l+m+n", total, "a", 1, "b", 2, "c", 4, "d", 8, "e", 16, "f", 32, &
                      "g", 64, "h", 128, "k", 256, "l", 512, "m", 1024, "n", 2048)
    call expect(total == 4095, "twelve inputs")
    message = "untouched"
    call gridjit_check(engine, "a + 1", "a", [1, 2], stat=status, errmsg=message)
    call expect(status == GRIDJIT_OK .and. message == "untouched", "success leaves errmsg alone")
    call gridjit_check(engine, "a + b", "a", 1, stat=status, errmsg=message)
    call expect(status == GRIDJIT_ERROR_NAME, "the status")
    call expect(gridjit_string(c_gridjit_error_subject()) == "b", "the subject")
    call expect_refusal("a + b")
    call gridjit_eval(engine, "a", total, "a", 1, "a", 2, stat=status, errmsg=message)
    call expect_refusal("'a' is given twice")
    call gridjit_eval(engine, "a", total, names=["a"], values=[1d0, 2d0], stat=status, errmsg=message)
    call expect_refusal("differ in size")
    call expect(gridjit_version() == GRIDJIT_VERSION_STRING, "the version")
  end subroutine

  subroutine check_options()
    real(real64) :: v(4), w(4), cells(2, 4)
    integer :: whole(4)
    type(gridjit_axis) :: x
    type(gridjit_options) :: options
    type(gridjit_kernel) :: kernel

    call gridjit_range(4, x)
    v = -1
    call gridjit_eval(engine, "x", v, "x", x, options=gridjit_options(region="1:-1", threads=1, math="fast"))
    call expect(all(v == [-1, 1, 2, -1]), "a region")
    call gridjit_eval(engine, "x/2", whole, "x", x, options=gridjit_options(dtype="int32"))
    call expect(all(whole == [0, 0, 1, 1]), "a dtype")
    call gridjit_eval(engine, "[x, -x]", cells, "x", x)
    call expect(all(cells(:, 4) == [3, -3]), "components come first")
    options%seed = 7
    call gridjit_eval(engine, "rand()", v, "x", x, options=options)
    options%progress => follow
    call gridjit_eval(engine, "rand()", w, "x", x, options=options)
    call expect(all(v == w) .and. v(1) /= v(2) .and. latest_share == 1, "a seed, and progress")
    call gridjit_compile(engine, "x", kernel, "x", x, options=options, stat=status, errmsg=message)
    call expect_refusal("to gridjit_run")
    call gridjit_eval(engine, "x", v, "x", x, options=gridjit_options(math="sloppy"), stat=status, errmsg=message)
    call expect_refusal("sloppy")
    call gridjit_free(x)

    call gridjit_range(10_int64**12, x)
    options%should_stop => agree
    call gridjit_eval(engine, "sum(sin(x))", v(1), "x", x, options=options, stat=status)
    call expect(status == GRIDJIT_ERROR_CANCELLED, "should_stop")
    call gridjit_free(x)
  end subroutine

  subroutine follow(share)
    real(real64), intent(in) :: share
    latest_share = share
  end subroutine

  logical function agree()
    agree = .true.
  end function

  subroutine check_on_device(device)
    character(*), intent(in) :: device
    type(gridjit_array) :: u, v, mask, wrapped
    type(gridjit_axis) :: x
    type(gridjit_kernel) :: kernel
    type(c_gridjit_view), pointer :: view
    real(real64) :: start(3, 4), back(3, 4)
    logical :: truths(3, 2)
    integer :: i

    start = reshape([(i, i=1, 12)], shape(start))
    call gridjit_array_create(2*start(:, 4:1:-2), device, u)
    call gridjit_range(3, x)
    call gridjit_compile(engine, "u[i,j] += e*x[i]", kernel, "x", x, "e", 0d0, updates="u")
    do i = 1, 4
      call gridjit_run(kernel, u, "e", i, updates="u")
    end do
    back = 0
    call gridjit_array_read(u, back(:, ::2))
    call expect(all(back(:, 1) == [20, 32, 44]) .and. all(back(:, 3) == [8, 20, 32]), "a kernel on the device")
    call expect(all(back(:, 2::2) == 0), "reading into a section")

    call gridjit_eval(engine, "u > 20", v, "u", u)
    call expect(all(gridjit_array_shape(v) == [3, 2]), "an out that gridjit allocates")
    call gridjit_array_read(v, truths)
    call expect(all(truths .eqv. back(:, ::2) > 20), "reading logicals")
    call gridjit_array_create(.not. truths, device, mask)
    call c_f_pointer(c_gridjit_array_view(u%handle), view)
    call expect(index(gridjit_string(view%device), device) == 1, "the device")
    call gridjit_array_wrap(view%data, GRIDJIT_FLOAT64, [3, 2], device, wrapped)
    call gridjit_eval(engine, "mask ? u : 0", wrapped, "mask", mask, "u", u)
    call gridjit_array_read(u, back(:, :2))
    call expect(all(back(:, 1) == [20, 0, 0]) .and. all(back(:, 2) == [8, 20, 0]), "memory of the host's")

    call gridjit_array_read(u, back(:2, :3), status, message)
    call expect_refusal("float64 with the shape (3, 2)")
    call gridjit_array_read(u, truths, status, message)
    call expect_refusal("float64 with the shape (3, 2)")
    if (device /= "cpu") then
      call gridjit_eval(engine, "u", back(:, :2), "u", u, stat=status, errmsg=message)
      call expect_refusal("cuda")
      ! Queued work would go on after the call, and write what the compiler no longer expects.
      call gridjit_eval(engine, "x", back(:, 1), "x", x, options=gridjit_options(stream=0, device=device), &
                        stat=status, errmsg=message)
      call expect_refusal("cuda")
      call gridjit_eval(engine, "u[i,j] += 1", u, options=gridjit_options(stream=0))
      call gridjit_array_read(u, back(:, :2))
      call expect(back(1, 1) == 21, "a stream")
    end if
    call gridjit_free(u)
    call gridjit_eval(engine, "u", v, "u", u, stat=status, errmsg=message)
    call expect_refusal("has been freed")
    call gridjit_free(v)
    call gridjit_free(mask)
    call gridjit_free(wrapped)
    call gridjit_free(kernel)
    call gridjit_free(x)
  end subroutine

  subroutine check_functions()
    type(gridjit_definitions) :: host
    type(gridjit_engine) :: own
    type(gridjit_function) :: f
    real(real64) :: results(3)

    call gridjit_add_constant(host, "c", 0.1d0)
    call gridjit_add_constant(host, "z", (3d0, 4d0))
    call gridjit_add_functions(host, "twice(s) = 2*s")
    call gridjit_add_native(host, "less", 2, less)
    call gridjit_engine_create(own, host, disk_cache_bytes=0_int64, memory_cache_entries=4, cpu_target="interpreter")
    call gridjit_eval(own, "less(twice(c), abs(z))", results(1))
    call expect(results(1) == 0.2d0 - 5, "definitions")
    call gridjit_engine_clear_cache(own)
    call gridjit_free(own)
    call gridjit_free(host)
    call gridjit_engine_create(own, cpu_target="abacus", stat=status, errmsg=message)
    call expect_refusal("abacus")

    call gridjit_function_create(engine, "a = x - y; b = x*1i", " x,y ", f, results="a, b")
    call gridjit_values(f, [5d0, 2d0], results(3:1:-1))
    call expect(all(results == [5, 0, 3]), "several results")
    call gridjit_values(f, [5d0], results, status, message)
    call expect_refusal("are (2, 3), and not (1, 3)")
    call gridjit_free(f)
    call gridjit_values(f, [5d0], results, status, message)
    call expect_refusal("has been freed")
    call gridjit_function_create(engine, "7", "", f)
    call expect(gridjit_value(f, results(:0)) == 7, "no parameters")
    call gridjit_free(f)
  end subroutine

  real(c_double) function less(data, arguments) bind(c)
    type(c_ptr), value :: data
    real(c_double), intent(in) :: arguments(*)
    less = merge(0d0, arguments(1) - arguments(2), c_associated(data))
  end function

  ! Here the array is written by a call that does not name it.
  subroutine check_c_functions()
    real(real64), target :: v(3)
    integer(c_int64_t), target :: extents(1)
    type(c_ptr) :: arguments
    integer(c_int) :: statuses(3)

    v = 0
    extents = 3
    statuses(1) = c_gridjit_arguments_create(arguments)
    statuses(2) = c_gridjit_set_out(arguments, view=c_gridjit_view(c_loc(v), GRIDJIT_FLOAT64, 1, c_loc(extents)))
    v = 1
    statuses(3) = c_gridjit_eval(engine%handle, "v[i] += i"//c_null_char, arguments)
    call expect(all(statuses == GRIDJIT_OK) .and. all(v == [1, 2, 3]), "the C functions need target, but no volatile")
    call c_gridjit_free(arguments)
  end subroutine
end module
