! What a kernel reaches only through a routine, an optional argument or a named constant.
module parts
  use state, only: check, grid
  implicit none
  type(grid) :: global
  real(8), pointer :: view(:)
  !$acc declare create(global, view)
  integer, parameter :: weights(-1:1) = [1, 20, 300]
contains
  subroutine add_size(f, i)
    !$acc routine seq
    type(grid) :: f
    integer, value :: i
    f%u(i) = f%u(i) + size(f%u)
    if (associated(f%v)) f%v(i) = i
  end subroutine

  subroutine set_globals(i)
    !$acc routine seq
    integer, value :: i
    global%u(i) = i
    view(i) = -i
  end subroutine

  real(8) function or_zero(x)
    !$acc routine seq
    real(8), optional, intent(in) :: x
    or_zero = 0
    if (present(x)) or_zero = x + 1
  end function

  subroutine add_given(a, n, b, step, first)
    integer :: n, i
    real(8) :: a(n)
    real(8), optional :: b(n), step, first
    !$acc kernels
    do i = 1, n
      if (present(b)) a(i) = a(i) + b(i)
      if (present(step)) a(i) = a(i) + step
    end do
    if (present(first)) first = a(1)
    !$acc end kernels
    !$acc parallel loop
    do i = 1, n
      if (present(step)) a(i) = a(i) + step
    end do
    !$acc serial
    a = a + or_zero(step)
    !$acc end serial
  end subroutine
end module

program indirect
  use parts
  implicit none
  character(20) :: ending

  call get_command_argument(1, ending)
  call deep_copies()
  call globals()
  call optionals()
  call constants()
  call shapes()
  print '(a)', "done"
contains
  subroutine deep_copies()
    type(grid) :: f, many(2)
    integer :: i, k, n
    allocate (f%u(4), f%v(4), source=1d0)
    !$acc enter data copyin(f%v)
    !$acc enter data copyin(f, f%u) attach(f%v)
    !$acc parallel loop present(f)
    do i = 1, 4
      call add_size(f, i)
    end do
    !$acc update self(f)
    call check(all(f%u == 1) .and. all(f%v == 1), "a routine changes the device's components")
    !$acc exit data copyout(f%u, f%v, f)
    call check(all(f%u == 5) .and. sum(f%v) == 10, "attached components")

    !$acc data copyin(many)
    do n = 3, 6, 3
      do k = 1, 2
        allocate (many(k)%u(0:n), source=1d0 * k)
        !$acc enter data copyin(many(k)%u(1:n))
      end do
      !$acc parallel loop
      do k = 1, 2
        call add_size(many(k), n)
      end do
      do k = 1, 2
        !$acc exit data copyout(many(k)%u(1:n))
        call check(many(k)%u(n) == k + n + 1, "a section of a component that is allocated anew")
        deallocate (many(k)%u)
      end do
    end do
    !$acc end data
  end subroutine

  subroutine globals()
    real(8), target :: a(4)
    integer :: i
    allocate (global%u(4))
    view => a
    !$acc parallel loop copyout(global%u, view)
    do i = 1, 4
      call set_globals(i)
    end do
    call check(sum(global%u) == 10 .and. sum(a) == -10, "globals in declare")
  end subroutine

  subroutine optionals()
    real(8) :: a(4), b(4), first
    a = 1; b = 2
    call add_given(a, 4)
    call check(all(a == 1), "absent arguments")
    call add_given(a, 4, b, 10d0, first)
    call check(all(a == 34) .and. first == 13, "present arguments")
  end subroutine

  subroutine constants()
    character(*), parameter :: letters = "abc"
    integer :: a(3), i
    !$acc parallel loop async(1)
    do i = 1, 3
      a(i) = weights(i - 2) + ichar(letters(i:i))
    end do
    !$acc wait
    call check(all(a == [98, 118, 399]), "named constants")
  end subroutine

  subroutine shapes()
    real(8), allocatable :: a(:), b(:)
    allocate (b(-1:1), source=1d0)
    if (ending /= "unallocated") allocate (a(merge(3, 30, ending == "")))
    open (10, file="log.txt")
    write (10, '(a)') "so far"
    if (ending == "unmapped") then
      !$acc update self(b)
    else if (ending == "serial") then
      !$acc serial
      a = b + 2
      !$acc end serial
    end if
    !$acc kernels
    a = b + 1
    !$acc end kernels
    call check(all(a == 2), "an allocatable of the right shape")
  end subroutine
end program
