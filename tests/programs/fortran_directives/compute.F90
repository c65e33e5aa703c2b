! OpenACC's constructs in free form. With an argument, the job ends as that says.
#define N 1000
#define BOTH(x, y) copyin(x) copyout(y)
program compute
  use state
  use openacc
  use omp_lib
  implicit none
  real(8) :: ramp(N)
  character(20) :: ending
  integer :: k, hosts = 0

  ramp = [(k, k = 1, N)]
  call get_command_argument(1, ending)
  call check(_OPENACC == 201811, "_OPENACC")
  call daxpy()
  call scalars()
  call privates()
  call kernels()
  call arrays()
  call concurrent()
  call gangs()
  call counts()
  call structures()
  call globals()
  call queues()
  call addresses()
  call what_flang_gets_wrong()
  call check(hosts == 1, "a scalar of the host's that a kernel names first")
  print '(a)', "done"
contains
  subroutine what_flang_gets_wrong()
    real, allocatable :: u(:, :, :)
    integer :: i
    !$acc kernels
    hosts = 1
    !$acc end kernels
    allocate(u(3, 4, 5), source=0.0)
    !$acc parallel loop copy(u(:, 2, 3))
    do i = 1, 3
      u(i, 2, 3) = 1
    end do
    call check(sum(u) == 3 .and. all(u(:, 2, 3) == 1), "a section with single subscripts")
  end subroutine

  subroutine daxpy()
    real(8), allocatable :: x(:), y(:)
    integer :: i, n, owner(N)
    real(8) :: a
    n = N; a = 2; x = ramp; y = ramp
    if (ending == "absent") then
      !$acc update self(y(1:n))
    end if
    !$acc data copyin(x) copy(y)
    x = 0
    !$acc parallel loop present(x,y)
    do i=1,n
      y(i) = a*x(i) + y(i)
      owner(i) = omp_get_num_threads()
    enddo
    call check(all(y == ramp), "the device has memory of its own")
    !$acc end data
    call check(all(y == 3 * ramp), "daxpy")
    call check(all(owner == omp_get_max_threads()), "all threads share the loop")
#ifdef NEVER
    !$acc parallel loop no_such_clause
#else
    !$ACC Parallel Loop & ! a comment
    !$acc& BOTH(y, x(1:N)) if(n < 0)
#endif
    do i = 1, n; x(i) = merge(1, 2, acc_on_device(acc_device_host)); end do; a = 0
    call check(all(x == 1) .and. a == 0, "a false condition")
  end subroutine

  subroutine scalars()
    real(8) :: a(N), b(10, 20), t, total, most, rest, kept
    complex(8) :: z
    integer :: i, j, whole, hits, tickets(N), bins(0:3)
    logical :: found, all_positive
    t = -1; total = 1; most = 0; z = 0; all_positive = .true.; found = .false.; hits = 0; bins = 0
    !$acc parallel loop reduction(+:total, z, bins) reduction(max:most) &
    !$acc reduction(.and.:all_positive) copy(found, hits)
    do i = 1, N
      t = ramp(i) + 0.5
      call split(t, whole, rest)
      a(i) = whole - rest
      total = total + whole
      z = z + (1, 2)
      bins(mod(i, 4)) = bins(mod(i, 4)) + 1
      if (t > most) most = t
      all_positive = all_positive .and. t > 0
      if (i == 7) found = .true.
      !$acc atomic capture
      hits = hits + 1
      j = hits
      !$acc end atomic
      tickets(i) = j
    end do
    !$acc end parallel loop
    call check(t == -1 .and. all(a == ramp - 0.5), "temporaries are private")
    call check(total == 1 + sum(ramp) .and. most == N + 0.5 .and. all_positive, "reductions")
    call check(z == N * (1, 2) .and. all(bins == N / 4), "reductions of other types")
    call check(found .and. hits == N .and. sum(tickets) == sum(ramp), "shared scalars")

    kept = 5
    !$acc parallel copyout(b)
    kept = 0
    !$acc loop reduction(+:kept)
    do i = 1, N
      kept = kept + 1
    end do
    !$acc loop collapse(2)
    do j = 1, 20
      do i = 1, 10
        b(i, j) = kept + i * j
      end do
    end do
    !$acc end parallel
    call check(kept == 5 .and. b(3, 7) == N + 21, "a gang's scalar lasts between loops")

    !$acc serial copy(kept)
    kept = kept + 1
    !$acc end serial
    call check(kept == 6, "serial")
  end subroutine

  subroutine privates()
    real(8) :: a(N), work(4), seed(2), t
    integer :: i, j
    work = -1; scratch = -1; seed = [1, 2]; t = 7
    !$acc parallel loop gang private(work, scratch) firstprivate(seed)
    do i = 1, N
      !$acc loop vector
      do j = 1, 4
        work(j) = i * seed(2)
      end do
      scratch = work(1)
      a(i) = work(4) + scratch(3)
    end do
    call check(all(a == 4 * ramp) .and. all(work == -1) .and. all(scratch == -1), "private arrays")
    !$acc serial copy(t)
    !$acc loop private(t)
    do i = 1, N
      t = i
      a(i) = t
    end do
    t = t + 1
    !$acc end serial
    call check(t == 8 .and. all(a == ramp), "a sequential loop's private variable")
  end subroutine

  subroutine kernels()
    real(8), target :: a(N)
    real(8), pointer :: shifted(:)
    real(8) :: b(N), total, last
    integer :: i, at
    a = 1; total = 0
    shifted => a(2:)
    !$acc kernels
    do i = 2, N
      a(i) = a(i - 1) + 1
    end do
    do i = 1, N
      last = 2 * a(i)
      b(i) = last
      total = total + last
    end do
    do at = 1, N
      if (b(at) > 100) exit
    end do
    b(1) = at
    !$acc end kernels
    call check(all(a == ramp) .and. b(1) == 51, "dependent loops keep their order")
    call check(total == 2 * sum(ramp) .and. last == 2 * N, "scalars come back from kernels")
    !$acc kernels loop copy(a)
    do i = 1, N - 1
      shifted(i) = a(i)
    end do
    call check(all(a == 1), "a pointer may overlap")
  end subroutine

  subroutine arrays()
    real(8), allocatable :: a(:, :)
    real(8) :: b(4, 6), c(N), expected(0:3, -1:4)
    allocate (a(0:3, -1:4))
    b = reshape(ramp(:24), [4, 6]); c = ramp
    expected = sqrt(b) + 1
    expected(3:0:-2, 2) = b(2, 1:2)
    !$acc kernels
    a = sqrt(b) + 1
    a(3:0:-2, 2) = b(2, 1:2)
    c(2:) = c(:N - 1)
    !$acc end kernels
    call check(all(a == expected) .and. all(c(2:) == ramp(:N - 1)), "array syntax")
  end subroutine

  subroutine concurrent()
    integer :: a(5, 6), t, total
    a = 0; total = 0
    !$acc parallel loop
    cells: do concurrent (integer :: q = 1:6, p = 1:5:2, p /= 3) local(t) reduce(+:total)
      if (q == 6) cycle cells
      t = p * q
      a(p, q) = t
      total = total + t
    end do cells
    call check(sum(a) == 90 .and. total == 90 .and. a(5, 2) == 10, "do concurrent")
  end subroutine

  subroutine gangs()
    integer :: count, i, a(N)
    count = 0; a = 0
    !$acc parallel num_gangs(3) reduction(+:count)
    count = count + 1000
    !$acc loop gang
    do i = 1, N
      a(i) = a(i) + 1
      count = count + 1
    end do
    !$acc end parallel
    call check(count == 3000 + N .and. all(a == 1), "each gang runs what is in no loop")
  end subroutine

  subroutine counts()
    real(8) :: a(4, 5)
    real(8), allocatable :: none(:)
    a = 1
    !$acc enter data copyin(a, none)
    !$acc data copy(a)
    !$acc exit data delete(a) finalize
    call check(acc_is_present(a), "a data region holds its items")
    call add_one(a(2, :))
    !$acc update self(a(2, ::2))
    call check(sum(a) == 23 .and. a(2, 5) == 2, "an update with strides")
    !$acc end data
    call check(sum(a) == 25 .and. .not. acc_is_present(a(1, 1), 8), "the last reference")
    !$acc update device(a) if_present
    call acc_copyin(a)
    call acc_create(a(1, 1), 160)
    call acc_delete(a)
    call fill(a, 20, .true.)
    call acc_copyout_async(a, 1)
    call acc_wait(1)
    call check(all(a == 9), "the routines")
    call fill(a, 10, .false.)
    call check(sum(a) == 170 .and. .not. acc_is_present(a), "declare lasts for one call")
  end subroutine

  subroutine add_one(row, others)
    real(8) :: row(:)
    real(8), optional :: others(:)
    integer :: i
    !$acc parallel loop default(present)
    do i = 1, size(row)
      row(i) = row(i) + 1
      if (present(others)) row(i) = others(i)
    end do
  end subroutine

  subroutine fill(a, count, is_done)
    integer :: count, i
    real(8) :: a(*)
    logical :: is_done
    !$acc declare copy(a(1:count))
    !$acc kernels
    a(1:count) = 9
    !$acc end kernels
    if (is_done) return
    !$acc parallel loop
    do i = 1, count
      a(i) = 8
    end do
  end subroutine

  subroutine structures()
    type(grid) :: g
    integer :: i
    g%cells = N; g%u = ramp
    allocate (g%v(N), source=0d0)
    !$acc enter data copyin(g, g%u) create(g%v)
    g%u = 0
    !$acc parallel loop present(g)
    do i = 1, g%cells
      g%v(i) = 2 * g%u(i)
      g%u(i) = 1
    end do
    call check(all(g%v == 0), "components stay on the device")
    !$acc exit data copyout(g%u, g%v) delete(g)
    call check(all(g%v == 2 * ramp) .and. g%total() == N, "components")
    !$acc kernels
    g%v = g%u + g%cells
    !$acc end kernels
    call check(all(g%v == N + 1) .and. .not. acc_is_present(g%u), "components in no clause")
  end subroutine

  subroutine globals()
    real(8) :: a(N)
    integer :: i
    do k = 1, 2
      if (k > 0) allocate (table(N * k))
      table(:N) = ramp; factor = 3
      !$acc update device(table, factor)
      table = 0; factor = 0
      !$acc parallel loop
      do i = 1, N
        a(i) = scaled(i) + factor + table(i)
      end do
      deallocate (table)
      call check(all(a == 4 * ramp + 3), "declare in a module")
    end do
    !$acc parallel
    call double_all(a, N)
    !$acc end parallel
    call check(all(a == 8 * ramp + 6), "a gang routine")
  end subroutine

  subroutine queues()
    real(8), allocatable :: a(:, :)
    integer(8) :: column
    integer :: i
    allocate (a(N, 4), source=1d0)
    do column = 1, 4
      !$acc enter data copyin(a(:, column)) async(column)
    end do
    do column = 1, 4
      !$acc parallel loop present(a(:, column)) async(column)
      do i = 1, N
        a(i, column) = a(i, column) + column * ramp(i)
      end do
    end do
    !$acc wait(1, 2, 3, 4) async(5)
    do column = 1, 4
      !$acc exit data copyout(a(:, column)) async(5)
    end do
    !$acc wait
    call check(acc_async_test_all() .and. all(a(7, :) == [8, 15, 22, 29]), "queues")
    !$acc set default_async(3)
    call check(acc_get_default_async() == 3, "set")
  end subroutine

  subroutine addresses()
    real(8), allocatable :: a(:)
    character(30) :: name
    allocate (a(0:N - 1), source=ramp)
    !$acc init
    !$acc data copy(a)
    !$acc host_data use_device(a)
    call negate(a(0))
    !$acc end host_data
    call check(all(a == ramp), "host_data gives the device's address")
    !$acc end data
    call check(all(a == -ramp), "deviceptr")
    call acc_get_property_string(0, acc_get_device_type(), acc_property_name, name)
    call check(name == "CPU device", "a property")
  end subroutine

  subroutine negate(a)
    real(8) :: a(N)
    integer :: i
    !$acc parallel loop deviceptr(a)
    do i = 1, N
      a(i) = -a(i)
    end do
  end subroutine
end program
