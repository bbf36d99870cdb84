! Batches of points, tables, and lists of boxes.
module many_checks
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env
  use support
  implicit none

  type :: particle
    integer :: id
    real(real64) :: x, v(3)
  end type

contains

  subroutine check_batches()
    type(gridjit_function) :: f, pair
    real(real64) :: points(3, 27), u(27), w(-1:25), both(2, 27)
    integer :: i

    points = reshape([(i, i=1, 81)], shape(points))
    call gridjit_function_create(engine, "x - y*t", "x, y, t", f)
    call gridjit_compile_batch(f)
    u = 0
    call gridjit_batch(f, u, points(1, :), points(2, 27:1:-1), 2d0)
    call expect(all(u == points(1, :) - 2*points(2, 27:1:-1)), "a batch of sections and a scalar")
    w = 1
    call gridjit_batch(f, w(::2), w(::2), 2*points(3, :14), 0.5d0)
    call expect(all(w(::2) == 1 - points(3, :14)) .and. all(w(0::2) == 1), "a batch in place, and of an expression")
    call gridjit_batch(f, u(2:2), u(1:1), 3d0, 1d0)
    call gridjit_batch(f, u(:0), u(:0), 3d0, 1d0)
    call expect(u(2) == u(1) - 3, "batches of one point and of none")

    call gridjit_function_create(engine, "[x + y, x*y]", "x, y", pair)
    call gridjit_batch(pair, u, points(1, :), 3d0, out2=w)
    call expect(all(u == points(1, :) + 3) .and. all(w == 3*points(1, :)), "a batch with two results")
    call gridjit_values(pair, points(::2, :), both)
    call expect(all(both(1, :) == sum(points(::2, :), 1)) .and. all(both(2, :) == product(points(::2, :), 1)), &
                "a batch of matrices")

    u = 5
    call gridjit_batch(f, u, points(1, 2:), 1d0, 1d0, stat=status, errmsg=message)
    call expect_refusal("27 points, but one of its arrays has 26")
    call gridjit_batch(f, u, points, 1d0, 1d0, stat=status, errmsg=message)
    call expect_refusal("one dimension")
    call gridjit_batch(f, u, 1d0, argument3=1d0, argument4=1d0, stat=status, errmsg=message)
    call expect_refusal("is left out")
    call gridjit_batch(f, u, 1d0, 1d0, stat=status, errmsg=message)
    call expect_refusal("takes 3 arguments, not 2")
    call gridjit_batch(f, u(2:), u(:26), 1d0, 1d0, stat=status, errmsg=message)
    call expect_refusal("of another point")
    call expect(all(u == 5), "a refused batch writes nothing")
    call check_batch_of_parts(f)
    call gridjit_free(pair)
    call gridjit_free(f)
  end subroutine

  subroutine check_batch_of_parts(f)
    type(gridjit_function), intent(in) :: f
    type(particle), target :: p(9)
    real(real64), pointer :: x(:)
    real(real64) :: u(9), counted(9)
    integer :: i

    counted = [(i, i=1, 9)]
    p = [(particle(7, i, [10, 20, 30]*i), i=1, 9)]
    x => p%x
    call gridjit_batch(f, u, p%v(2), x, 2d0)
    call expect(all(u == 18*counted), "p%v(2) and a pointer to p%x in a batch")
    call gridjit_batch(f, p%x, p%x, p%v(1), 1d0)
    call gridjit_batch(f, x, x, counted, 1d0)
    call expect(all(p%x == -10*counted) .and. all(p%id == 7), "p%x as the out of a batch")
  end subroutine

  subroutine check_tables(device)
    character(*), intent(in) :: device
    type(gridjit_function) :: f
    type(gridjit_array) :: held
    real(real64), allocatable :: knots(:), heights(:, :)
    real(real64) :: u(2)

    allocate (knots, source=[4d0, 2d0, 1d0])
    allocate (heights, source=reshape([1d0, 2d0, 4d0, 2d0, 4d0, 8d0], [3, 2]))
    call gridjit_array_create([300, 600], device, held)
    call gridjit_function_create(engine, "interp([rho, T], [rhos, Ts], P) + 100*on[1]", "rho, T", f, &
                                 "rhos", knots(3:1:-1), "Ts", held, "P", heights, "on", [.false., .true.])
    heights = -1
    deallocate (heights)
    call gridjit_free(held)
    call gridjit_batch(f, u, [3d0, 9d0], 450d0)
    call expect(all(u == [104.5d0, 106d0]), "tables are copied")
    call gridjit_free(f)
    call gridjit_function_create(engine, "interp(x, xs, xs)", "x", f, "xs", knots, stat=status, errmsg=message)
    call expect_refusal("interp")
    call gridjit_function_create(engine, "a*x", "x", f, "a", 2d0, stat=status, errmsg=message)
    call expect_refusal("make it a parameter")
  end subroutine

  ! The arrays are read and written by calls that do not name them.
  subroutine check_boxes()
    type :: patch
      real(real64), allocatable :: now(:, :), next(:, :)
    end type
    type(patch), target :: patches(3)
    type(gridjit_box) :: boxes(3)
    type(gridjit_axis) :: x, window
    type(gridjit_kernel) :: kernel
    integer :: p, step, i

    call gridjit_linspace(0d0, 99d0, 100, x)
    call gridjit_compile(engine, "v[i,j] = t*u[i,j] + a*x[i]", kernel, "x", x)
    do p = 1, size(patches)
      allocate (patches(p)%now(0:p + 3, 0:3), patches(p)%next(0:p + 3, 0:3))
      call gridjit_set_array(boxes(p), "u", patches(p)%now(1:p + 2, 1:2))
      call gridjit_set_out(boxes(p), "v", patches(p)%next(1:p + 2, 1:2))
      call gridjit_axis_window(x, 10*p, 10*p + p + 2, window)
      call gridjit_set_axis(boxes(p), "x", window)
      call gridjit_free(window)
      call gridjit_set_scalar(boxes(p), "a", p)
    end do
    do step = 1, 3
      do p = 1, size(patches)
        patches(p)%now = step
        patches(p)%next = -1
      end do
      call gridjit_run_boxes(kernel, boxes, "t", 0.5d0)
      do p = 1, size(patches)
        call expect(all(patches(p)%next(1:p + 2, 2) == [(0.5d0*step + p*(10*p + i), i=0, p + 1)]), "patches")
        call expect(count(patches(p)%next /= -1) == 2*(p + 2), "their ghost cells")
      end do
    end do
    call gridjit_free(boxes)
    call gridjit_run_boxes(kernel, boxes, "t", 0.5d0, stat=status, errmsg=message)
    call expect_refusal("boxes[0]: it is not set")
    call gridjit_free(kernel)
    call gridjit_free(x)
  end subroutine

  subroutine check_boxes_of_one_array()
    real(real64), target :: line(4), totals(2)
    real(real32), target :: singles(2)
    type(gridjit_box) :: boxes(2)
    type(gridjit_kernel) :: kernel
    integer :: p

    call gridjit_compile(engine, "u[i] *= a", kernel, "a", 0, updates="u")
    do p = 1, 2
      call gridjit_set_array(boxes(p), "u", line)
      call gridjit_set_out(boxes(p), "u", line)
      call gridjit_set_region(boxes(p), merge("0:1", "2:4", p == 1))
    end do
    line = 1
    call gridjit_run_boxes(kernel, boxes, "a", 3)
    call expect(all(line == [3, 1, 3, 3]), "regions of a local array, in place")
    call gridjit_set_region(boxes(1), "0:3")
    call gridjit_run_boxes(kernel, boxes, "a", 3, stat=status, errmsg=message)
    call expect_refusal("where boxes[")
    call gridjit_free(boxes)
    call gridjit_free(kernel)

    call gridjit_compile(engine, "sum(u)/3", kernel)
    do p = 1, 2
      call gridjit_set_array(boxes(p), "u", singles(p:p))
      call gridjit_set_out(boxes(p), "", totals(p))
    end do
    singles = [1, 2]
    totals = 0
    call gridjit_run_boxes(kernel, boxes)
    call expect(all(totals == [1d0, 2d0]/3), "a box's double out makes the arithmetic double")
    call gridjit_set_scalar(boxes(2), "dt", 0.1)
    call gridjit_run_boxes(kernel, boxes, stat=status, errmsg=message)
    call expect_refusal("write 0.1d0")
    call gridjit_free(boxes)
    call gridjit_free(kernel)
  end subroutine

  ! A box must have the array itself, and never a copy or other addresses.
  subroutine check_what_boxes_keep()
    type(particle), target :: p(3)
    real(real64), pointer :: x(:)
    real(real64), target :: w(3)
    logical, target :: wide(3)
    type(gridjit_box) :: box(1)
    type(gridjit_kernel) :: kernel
    integer :: i

    call gridjit_compile(engine, "2*u", kernel)
    call gridjit_set_out(box(1), "", w)
    p = [(particle(7, 0, 0), i=1, 3)]
    x => p%x
    call gridjit_set_array(box(1), "u", p%x, status, message)
    call expect_kept_or_refused(1, "p%x in a box")
    call gridjit_set_array(box(1), "u", x, status, message)
    call expect_kept_or_refused(2, "a pointer to p%x in a box")
    nullify (x)
    call gridjit_set_array(box(1), "u", x, status, message)
    call expect_refusal("'u' is not allocated")
    call gridjit_set_out(box(1), "", wide, status, message)
    call expect_refusal("c_bool")
    call gridjit_free(box)
    call gridjit_free(kernel)
  contains
    subroutine expect_kept_or_refused(factor, what)
      integer, intent(in) :: factor
      character(*), intent(in) :: what
      if (status /= 0) then
        call expect_refusal("a part of each element")
        return
      end if
      p%x = [1, 2, 3]*factor
      call gridjit_run_boxes(kernel, box)
      call expect(all(w == [2, 4, 6]*factor), what)
    end subroutine
  end subroutine

  subroutine check_boxes_on_device(device)
    character(*), intent(in) :: device
    type(gridjit_array), target :: u(2)
    type(gridjit_box) :: boxes(2)
    type(gridjit_kernel) :: kernel
    real(real64) :: back(3)
    integer :: p

    call gridjit_compile(engine, "a*u", kernel)
    do p = 1, 2
      call gridjit_array_create([1d0, 2d0, 3d0]*p, device, u(p))
      call gridjit_set_array(boxes(p), "u", u(p))
      call gridjit_set_out(boxes(p), "", u(p))
    end do
    call gridjit_run_boxes(kernel, boxes, "a", 5)
    do p = 1, 2
      call gridjit_array_read(u(p), back)
      call expect(all(back == [5, 10, 15]*p), "boxes on the device")
    end do
    call gridjit_free(boxes)
    call gridjit_free(u)
    call gridjit_free(kernel)
  end subroutine
end module
