! OpenMP's constructs and Fortran's kinds of array, on the CPU device. With an argument, it ends
! as that says.
module device_cases
  use iso_c_binding
  use omp_lib
  implicit none
  integer, parameter :: n = 1000
  real(8), allocatable :: kept(:)
  integer :: scale = 2
  !$omp declare target(kept, scale)

  type field
    integer :: cells
    real(8), allocatable :: values(:)
  end type
contains
  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine

  ! The paper's four ways to write it.
  subroutine daxpy(a, x, y)
    real(8) :: a, x(n), y(n)
    integer :: i
    !$omp parallel do
    do i = 1, n
      y(i) = a * x(i) + y(i)
    end do
    !$omp target parallel do
    do i = 1, n
      y(i) = a * x(i) + y(i)
    end do
    !$omp target parallel do schedule(static, 1)
    do i = 1, n
      y(i) = a * x(i) + y(i)
    end do
    !$omp target teams distribute parallel do
    do i = 1, n
      y(i) = a * x(i) + y(i)
    end do
  end subroutine

  subroutine loops()
    integer :: i, j, last, seen(n), grid(7, 5), offset
    integer(8) :: wide, total
    real(8) :: x(n), y(n), largest
    x = [(i, i = 1, n)]
    y = 1
    call daxpy(0.5d0, x, y)
    call check(all(y == 2 * x + 1), "daxpy")

    seen = 0
    !$omp target parallel do num_threads(3) lastprivate(last) map(from: last)
    do i = n, 1, -3
      seen(i) = seen(i) + 1 + omp_get_thread_num()
      last = i
    end do
    call check(last == 1 .and. count(seen > 0) == 334 .and. maxval(seen) == 3, "three threads")

    offset = 10
    !$omp target teams distribute parallel do collapse(2) firstprivate(offset)
    do j = 1, 5
      do i = 1, 7
        grid(i, j) = offset * j + i
      end do
    end do
    call check(all(grid == reshape([((10 * j + i, i = 1, 7), j = 1, 5)], [7, 5])), "collapse")

    total = 0
    largest = 0
    !$omp target teams distribute parallel do reduction(+: total) reduction(max: largest)
    do wide = 2_8**32 + 1, 2_8**32 + n
      total = total + wide
      largest = max(largest, x(wide - 2_8**32))
    end do
    call check(total == 2_8**32 * n + 500500 .and. largest == n, "reductions")

    !$omp target teams distribute parallel do reduction(+: total)
    do i = 1, 0
      total = total + 1
    end do
    call check(total == 2_8**32 * n + 500500, "an empty loop")
  end subroutine

  subroutine teams()
    integer :: i, owner(n), total, threads, limit
    total = 0
    !$omp target teams distribute num_teams(2) thread_limit(2) reduction(+: total)
    do i = 1, n
      owner(i) = omp_get_team_num()
      total = total + i
    end do
    call check(total == 500500 .and. sum(owner) == n / 2, "two teams")

    !$omp target teams thread_limit(2) map(from: threads, limit)
    !$omp parallel num_threads(5)
    !$omp single
    threads = omp_get_num_threads()
    limit = omp_get_thread_limit()
    !$omp end single
    !$omp end parallel
    !$omp end target teams
    call check(threads == 2 .and. limit == 2, "thread_limit")
  end subroutine

  subroutine synchronization()
    integer :: i, a(n), b(n), taken, threads
    interface
      subroutine usleep(microseconds) bind(c)
        import
        integer(c_int), value :: microseconds
      end subroutine
    end interface
    a = 0
    taken = 0
    !$omp target parallel num_threads(3) map(tofrom: taken)
    if (omp_get_thread_num() == 0) call usleep(20000)
    !$omp do
    do i = 1, n
      a(i) = i
    end do
    !$omp do
    do i = 1, n
      b(i) = a(n + 1 - i)
    end do
    !$omp do ordered
    do i = 1, n
      !$omp ordered
      taken = taken + 1
      a(taken) = i
      !$omp end ordered
    end do
    !$omp end target parallel
    call check(all(b == [(i, i = n, 1, -1)]), "the barrier after a loop")
    call check(all(a == [(i, i = 1, n)]), "ordered on the device")

    taken = 0
    !$omp parallel do ordered schedule(dynamic) num_threads(3)
    do i = 1, n
      !$omp ordered
      taken = taken + 1
      b(taken) = i
      !$omp end ordered
    end do
    call check(all(a == b), "ordered on the host")

    !$omp target parallel if(parallel: n < 0) map(from: threads)
    threads = omp_get_num_threads()
    !$omp end target parallel
    call check(threads == 1, "if")
  end subroutine

  subroutine sections(fixed, m, absent)
    integer :: m
    real :: fixed(m, m, m)
    real, optional :: absent(:, :)
    real, allocatable :: u(:, :, :), expected(:, :, :)
    integer :: i
    u = reshape([(i, i = 1, 120)], [4, 5, 6])
    fixed = 1
    expected = 0 * u
    expected(:, 2, 3) = u(:, 2, 3)
    expected(1, :, 5:) = u(1, :, 5:)
    expected(4, 5, 1) = u(4, 5, 1)
    expected(4:2:-2, 1, 2:4:2) = u(4:2:-2, 1, 2:4:2)
    expected(1:4, 4:5, 4) = u(1:4, 4:5, 4)
    !$omp target data map(to: u, fixed)
    u = 0
    fixed = 0
    !$omp target update from(u(:, 2, 3), u(1, :, 5:), u(4, 5, 1)) if(m > 0)
    !$omp target update from(u(4:2:-2, 1, 2:4:2), absent(1, :)) &
    !$omp from(u(1:4, 4:5, 4), fixed(:, 2, 3))
    !$omp end target data
    call check(all(u == expected), "updates of sections")
    call check(sum(fixed) == m .and. all(fixed(:, 2, 3) == 1), "a dummy's section")
    !$omp target map(from: u(2:3, 3, 2))
    u(2:3, 3, 2) = -1
    !$omp end target
    call check(count(u == -1) == 2 .and. u(2, 3, 2) == -1, "a mapped section")
    if (command_argument_count() == 0) return
    !$omp target enter data map(to: u(1:m, 1:m, 1))
  end subroutine

  subroutine has_device_address(a, copy, what)
    real, target :: a(:)
    type(c_ptr) :: copy
    character(*) :: what
    call check(size(a) == 9 .and. c_associated(c_loc(a), copy), what)
  end subroutine

  subroutine use_dummy(a, copy)
    real, target :: a(:)
    type(c_ptr) :: copy
    !$omp target data use_device_addr(a)
    call has_device_address(a, copy, "use_device_addr of a dummy")
    !$omp end target data
  end subroutine

  subroutine device_addresses()
    real, allocatable, target :: a(:), b(:)
    type(c_ptr) :: copy
    allocate(a(9), b(9))
    !$omp target enter data map(alloc: a)
    copy = omp_get_mapped_ptr(c_loc(a), 0)
    !$omp target data use_device_addr(a)
    call has_device_address(a, copy, "use_device_addr of an allocatable")
    !$omp end target data
    call use_dummy(a, copy)
    !$omp target data map(a) use_device_addr(a)
    call has_device_address(a, copy, "use_device_addr beside a map")
    !$omp end target data
    !$omp target exit data map(release: a)
    call check(omp_target_is_present(c_loc(a), 0) == 0, "use_device_addr leaves no count")
    copy = c_loc(b)
    !$omp target data use_device_addr(b)
    call has_device_address(b, copy, "use_device_addr of what is not mapped")
    !$omp end target data
  end subroutine

  subroutine stop_in_a_loop()
    integer :: i, a(n)
    !$omp target teams distribute parallel do num_threads(4)
    do i = 1, 1000 * n * n
      if (i == 1000 * n) error stop 3
      !$omp atomic write
      a(mod(i, n) + 1) = i
    end do
  end subroutine

  subroutine enter(a)
    real(8) :: a(:)
    !$omp target enter data map(to: a)
  end subroutine

  subroutine add_one(a)
    real(8) :: a(:)
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, size(a)
      a(i) = a(i) + 1
    end do
  end subroutine

  subroutine leave(a)
    real(8) :: a(:)
    !$omp target exit data map(from: a)
  end subroutine

  subroutine arrays()
    real(8), allocatable, target :: a(:), b(:)
    real(8), pointer :: p(:)
    type(field) :: f
    logical :: on_host
    integer :: i
    !$omp target map(from: on_host)
    on_host = omp_is_initial_device()
    !$omp end target
    call check(omp_is_initial_device() .and. .not. on_host, "omp_is_initial_device")

    allocate(a(-2:n), b(n), source=1d0)
    call enter(a)
    call enter(b)
    call add_one(a)
    call add_one(b(3:9))
    call check(all(a == 1), "the device has its own copy")
    call leave(a)
    call leave(b)
    call check(all(a == 2) .and. sum(b) == n + 7, "dummies of assumed shape")

    !$omp target data map(a, b)
    do i = 1, 3
      p => a
      if (i == 2) p => b
      !$omp target
      p(1) = p(1) + 10
      !$omp end target
    end do
    !$omp end target data
    call check(a(1) == 22 .and. b(1) == 11, "a pointer")

    f = field(n, b)
    !$omp target teams distribute parallel do map(f)
    do i = 1, f%cells
      f%values(i) = i
    end do
    call check(sum(f%values) == 500500, "an allocatable component")

    allocate(kept(n), source=3d0)
    scale = 5
    !$omp target enter data map(to: kept)
    !$omp target update to(scale)
    !$omp target nowait
    call rescale()
    !$omp end target
    !$omp taskwait
    !$omp target exit data map(from: kept)
    call check(all(kept == 15), "a module's variables")
  end subroutine

  subroutine rescale()
    !$omp declare target
    kept(:) = scale * kept
  end subroutine
end module

program device
  use device_cases
  real(8) :: gaps(6) = 0
  real :: cube(3, 3, 3)
  integer :: hosts = 0
  character(7) :: ending
  call get_command_argument(1, ending)
  if (ending == "gaps") call add_one(gaps(::2))
  if (ending == "stop") call stop_in_a_loop()
  call loops()
  call teams()
  call synchronization()
  call sections(cube, 3)
  call device_addresses()
  call arrays()
  call set_the_hosts()
  call check(hosts == 1, "a scalar of the host's that a map names first")
  print '(a)', "done"
contains
  subroutine set_the_hosts()
    !$omp target map(tofrom: hosts)
    hosts = 1
    !$omp end target
  end subroutine
end program
