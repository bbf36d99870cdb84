! Fortran's arrays as inputs and outs. None is a target or volatile, but for one that a pointer needs.
module array_checks
  use, intrinsic :: iso_c_binding, only: c_bool
  use, intrinsic :: iso_fortran_env
  use support
  implicit none

contains

  subroutine check_sections()
    real(real64) :: u(4, 3), v(4, 3), total
    real(real64), allocatable :: shifted(:, :), deep(:, :, :, :, :, :, :, :, :, :, :, :, :, :, :)
    integer :: i

    u = reshape([(i, i=1, 12)], shape(u))
    v = -1
    call gridjit_eval(engine, "v[i,j] = u[i,j] + 100*i + 1000*j", v, "u", u)
    call expect(v(3, 2) == 1207, "subscripts in Fortran's order, from 0")
    v = -1
    call gridjit_eval(engine, "2*u", v(::2, 3:1:-2), "u", u(4:3:-1, 2:))
    call expect(all(v(::2, 3:1:-2) == 2*u(4:3:-1, 2:)) .and. count(v == -1) == 8, "strided and reversed sections")
    call gridjit_eval(engine, "u", v(2:2, :), "u", u(3:3, :))
    call expect(all(v(2, :) == u(3, :)), "an extent of 1")

    allocate (shifted(-2:1, 0:2), source=u)
    call gridjit_eval(engine, "u", v, "u", shifted)
    call expect(all(v == u), "other lower bounds")
    call gridjit_eval(engine, "-u", shifted, "u", u)
    call expect(all(shifted == -u), "an out with other lower bounds")
    v = 0
    call through_dummies(shifted(::2, :), v(2::2, :), u)
    call expect(all(v(2::2, :) == u(::2, :)) .and. all(v(::2, :) == 0), "dummy arguments")

    allocate (deep(2, 1, 1, 1, 1, 1, 1, 2, 1, 1, 1, 1, 1, 1, 3))
    deep = reshape(u, shape(deep))
    call gridjit_eval(engine, "u[1,0,0,0,0,0,0,1,0,0,0,0,0,0,2]", total, "u", deep)
    call expect(total == 12, "15 dimensions")
    call gridjit_eval(engine, "sum(u)", v(2, 2), "u", u(3:2, :))
    call expect(v(2, 2) == 0, "an empty input, and an element as the out")
    call gridjit_eval(engine, "u", v(3:2, :), "u", u(3:2, :))
  end subroutine

  subroutine through_dummies(a, b, unsized, absent)
    real(real64), intent(in) :: a(0:, 5:)
    real(real64), intent(inout) :: b(:, :), unsized(4, *)
    real(real64), intent(in), optional :: absent(:)
    call gridjit_eval(engine, "a + 2*c", b, "a", a, "c", unsized(::2, :3))
    call gridjit_eval(engine, "a", b, "a", absent, stat=status, errmsg=message)
    call expect_refusal("'a' has no value")
    call gridjit_eval(engine, "a", b, "a", unsized, stat=status, errmsg=message)
    call expect_refusal("'a' is of assumed size")
    call gridjit_eval(engine, "a", unsized, "a", a, stat=status, errmsg=message)
    call expect_refusal("the out is of assumed size")
  end subroutine

  subroutine check_temporaries()
    real(real64), parameter :: constant(2, 2) = reshape([1, 2, 3, 4], [2, 2])
    real(real64) :: u(2, 2), v(2, 2), w(2)

    u = constant
    call gridjit_eval(engine, "a + 10*b + 100*c + 1000*d + 1e4*f + 1e5*g", v, "a", 2*u, "b", transpose(u), &
                      "c", matmul(u, u), "d", cshift(u, 1), "f", constant, "g", spread(u(:, 1), 1, 2))
    call expect(all(v == 2*u + 10*transpose(u) + 100*matmul(u, u) + 1000*cshift(u, 1) + 1d4*constant + &
                    1d5*spread(u(:, 1), 1, 2)), "expressions of rank 2")
    call gridjit_eval(engine, "a + 10*b + 100*c + 1000*d + 1e4*f", w, "a", u([2, 1], 2), "b", [5, 6], &
                      "c", pack(u, u > 2), "d", sum(u, 1), "f", made())
    call expect(all(w == [4, 3] + [50, 60] + [300, 400] + [3000, 7000] + [80000, 90000]), "expressions of rank 1")
  contains
    function made()
      real(real64), allocatable :: made(:)
      made = [8, 9]
    end function
  end subroutine

  ! As an input, each is right or refused, whichever compiler passes it.
  subroutine check_parts_of_elements()
    type :: particle
      integer :: id
      real(real64) :: x, v(3)
    end type
    type(particle), target :: p(3)
    real(real64), pointer :: x(:)
    complex(real64) :: z(3)
    real(real64) :: w(3)
    integer :: i

    p = [(particle(7, i, [10, 20, 30]*i), i=1, 3)]
    z = [(cmplx(i, -i, real64), i=1, 3)]
    x => p%x
    call gridjit_eval(engine, "a + b", w, "a", p(2)%v, "b", z(2)%im)
    call expect(all(w == [18, 38, 58]), "parts of one element")
    w = 0
    call gridjit_eval(engine, "a", w, "a", p%x, stat=status, errmsg=message)
    call expect_right_or_refused(all(w == [1, 2, 3]), "p%x")
    call gridjit_eval(engine, "a", w, "a", p%v(2), stat=status, errmsg=message)
    call expect_right_or_refused(all(w == [20, 40, 60]), "p%v(2)")
    call gridjit_eval(engine, "a", w(:1), "a", p(3:3)%x, stat=status, errmsg=message)
    call expect_right_or_refused(w(1) == 3, "p(3:3)%x")
    call gridjit_eval(engine, "a", w, "a", x, stat=status, errmsg=message)
    call expect_right_or_refused(all(w == [1, 2, 3]), "a pointer to p%x")
    call gridjit_eval(engine, "a", w, "a", z%im, stat=status, errmsg=message)
    call expect_right_or_refused(all(w == [-1, -2, -3]), "z%im")

    call gridjit_eval(engine, "a", p%x, "a", [4, 5, 6])
    call expect(all(p%x == [4, 5, 6]), "p%x as the out")
    call gridjit_eval(engine, "-a", x, "a", (p%x))
    call expect(all(p%x == [-4, -5, -6]), "a pointer to p%x as the out")
    call gridjit_eval(engine, "b = 2*a; c = 3*a", w, "a", [4, 5, 6], out2=p%v(3), results="b, c")
    call expect(all(p%v(3) == [12, 15, 18]), "p%v(3) as the second out")
    call expect(all(p%id == 7), "the other components")
  contains
    subroutine expect_right_or_refused(is_right, what)
      logical, intent(in) :: is_right
      character(*), intent(in) :: what
      if (status == 0) then
        call expect(is_right, what)
      else
        call expect_refusal("in parentheses")
      end if
    end subroutine
  end subroutine

  subroutine check_kinds()
    integer(int8) :: bytes(2)
    integer(int16) :: shorts(2)
    integer(int32) :: plain(2)
    integer(int64) :: longs(2)
    real(real32) :: singles(2)
    complex(real32) :: y(2)
    complex(real64) :: z(2)

    call gridjit_eval(engine, "a - b", bytes, "a", [-100_int16, 100_int16], "b", 1_int8)
    call gridjit_eval(engine, "a*b", shorts, "a", bytes, "b", -300_int16)
    call gridjit_eval(engine, "a*b", plain, "a", shorts, "b", 1000)
    call gridjit_eval(engine, "a + b", longs, "a", plain, "b", 2_int64**60 + 1)
    call expect(all(longs - 2_int64**60 == [30300001, -29699999]), "integers, with all their bits")
    call gridjit_eval(engine, "a % 2 + 0.5", singles, "a", longs + [0, 1])
    call gridjit_eval(engine, "a*b", y, "a", singles, "b", (0.0, 2.0))
    call gridjit_eval(engine, "a*b", z, "a", y, "b", (1d0, 1d0))
    call expect(all(z == [(-3, 3), (-1, 1)]), "singles and complex numbers")
    call gridjit_eval(engine, "a", singles, "a", ["a", "b"], stat=status, errmsg=message)
    call expect_refusal("'a' has a type or kind that gridjit lacks")
    call gridjit_eval(engine, "a", singles, "a", "text", stat=status, errmsg=message)
    call expect_refusal("'a' has a type or kind that gridjit lacks")
    call gridjit_eval(engine, "a", plain, "a", singles, stat=status, errmsg=message)
    call expect_refusal("dtype")
  end subroutine

  subroutine check_logicals()
    logical :: mask(3, 2), flag
    logical(c_bool) :: narrow(3)
    logical(int16) :: short(3)
    logical(int64) :: long(3)
    integer :: n

    mask = .true.
    call gridjit_eval(engine, "m[i] = u[i+1] > u[i-1]", mask(:, 2), "u", [3, 2, 1])
    call expect(count(mask) == 5 .and. .not. mask(2, 2), "a logical out that is written in part")
    call gridjit_eval(engine, "sum(m[i,j]*(1 + i + 10*j) for i, j) + 100*f", n, "m", mask(3:1:-1, :), "f", .true.)
    call expect(n == 130, "logical inputs")
    call gridjit_eval(engine, "not m", narrow, "m", mask(:, 2))
    call gridjit_eval(engine, "not m", short, "m", narrow)
    call gridjit_eval(engine, "m and not f", long, "m", short, "f", .false._c_bool)
    call gridjit_eval(engine, "m[0] and not m[1] and m[2]", flag, "m", long)
    call expect(flag .and. all(logical(long) .eqv. [.true., .false., .true.]), "each kind of logical")
    call gridjit_eval(engine, "2*u", mask(:, 1), "u", [0, 1, 2], stat=status, errmsg=message)
    call expect(status /= 0 .and. all(mask(:, 1)), "numbers are no logicals")
  end subroutine

  subroutine check_precision()
    real(real32) :: s(2), t(2)
    real(real64) :: v(2)
    type(gridjit_kernel) :: kernel

    s = [1, 3]
    call gridjit_eval(engine, "dt*u", v, "u", [1d0, 3d0], "dt", 0.1, stat=status, errmsg=message)
    call expect_refusal("'dt' is in single precision")
    call gridjit_eval(engine, "dt*u", v, "u", s, "dt", 0.1, stat=status, errmsg=message)
    call expect_refusal("0.1d0")
    call gridjit_eval(engine, "abs(z)", v(1), "z", (1.0, 0.1), stat=status, errmsg=message)
    call expect_refusal("'z' is in single precision")
    call gridjit_eval(engine, "n", v(1), "n", 16777217.0, stat=status, errmsg=message)
    call expect_refusal("'n' is in single precision")
    call gridjit_eval(engine, "a*u + b", v, "u", s, "a", 0.25, "b", -1e6)
    call expect(all(v == [0.25d0, 0.75d0] - 1d6), "single literals that are exact")
    call gridjit_eval(engine, "dt*u", t, "u", s, "dt", 0.1)
    call expect(all(t == 0.1*s), "all in single precision")

    call gridjit_eval(engine, "1/u", v, "u", s)
    call expect(v(2) == 1/3d0, "a double out makes it double")
    call gridjit_eval(engine, "(u + tiny) - u", t, "u", s, "tiny", 2d0**(-40))
    call expect(all(t == 2.0**(-40)), "a double scalar makes it double")
    call gridjit_compile(engine, "1/u", kernel, options=gridjit_options(precision="single"))
    call gridjit_run(kernel, v, "u", s)
    call expect(v(2) == real(1/3.0, real64), "the option precision decides")
    call gridjit_free(kernel)
  end subroutine

  subroutine check_several_outs()
    real(real64) :: u(4), v(4), low, high
    real(real64), allocatable :: missing(:)
    integer :: step

    u = [1, 2, 3, 4]
    do step = 1, 3
      call gridjit_eval(engine, "u[i] = u[wrap(i-1)]", u, updates="u")
      call expect(u(step + 1) == 1, "an update in a loop")
    end do
    call gridjit_eval(engine, "a = min(u); b = max(u)", high, "u", u, out2=low, results="b, a")
    call expect(low == 1 .and. high == 4, "outs in the order of results")
    call gridjit_eval(engine, "v[i] = -u[i]; u[i] *= 2", v, out2=u, results=" v ,u ", updates="u")
    call expect(all(v == [-2, -3, -4, -1]) .and. all(u == -2*v), "one result and one update")
    call gridjit_eval(engine, "a = 1; b = 2; c = 3; d = 4", v(1), out2=v(2), out3=v(3), out4=v(4), results="d,c,b,a")
    call expect(all(v == [4, 3, 2, 1]), "four outs")

    call gridjit_eval(engine, "a = 1; b = 2", low, out2=high, stat=status, errmsg=message)
    call expect_refusal("results=")
    call gridjit_eval(engine, "v[i] = 2*u[i]", v, results="v", updates="u", stat=status, errmsg=message)
    call expect_refusal("each name in updates")
    call gridjit_eval(engine, "v[i] = 2*v[i]", v, "v", u, updates="v", stat=status, errmsg=message)
    call expect_refusal("'v' is given twice")
    call gridjit_eval(engine, "u", v, "u", missing, stat=status, errmsg=message)
    call expect_refusal("not allocated")
    call expect(all(v == [4, 3, 2, 1]), "a refused call leaves its out alone")
  end subroutine
end module
