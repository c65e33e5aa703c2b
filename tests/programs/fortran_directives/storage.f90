! Files in `map` clauses. With an argument, the job ends as that says.
program storage
  use diomp
  implicit none
  integer, parameter :: n = 1000
  character(40) :: ending
  integer :: k

  call get_command_argument(1, ending)
  call write_floats("a.data", [(real(k), k = 1, n)])
  call sections()
  call sizes_from_files()
  call images()
  call without_regions()
  print '(a)', "done"
contains
  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine

  subroutine write_floats(path, values)
    character(*) :: path
    real :: values(:)
    open (10, file=path, access="stream", status="replace")
    write (10) values
    close (10)
  end subroutine

  function floats(path)
    character(*) :: path
    real, allocatable :: floats(:)
    integer :: bytes
    open (10, file=path, access="stream", status="old")
    inquire (10, size=bytes)
    allocate (floats(bytes / 4))
    read (10) floats
    close (10)
  end function

  subroutine sections()
    real :: a(n), b(n)
    real, allocatable :: c(:)
    character(30) :: name
    integer :: i, count
    name = "c"; a = -1; b = -1
    count = merge(n, 10, ending == "short")
    !$omp target teams distribute parallel do map(to: a(1:n)={"a.data"}) &
    !$omp map(to: b(1:count)={posix: 'a.data', host, offset(40_8)}) &
    !$omp map(from: c(1:n)={trim(name) // ".data   ", strategy(bulk)})
    do i = 1, n
      c(i) = a(i) + b(1)
    end do
    call check(all(a == -1) .and. b(10) == 20 .and. b(11) == -1, "only `host` fills the host's array")
    call check(all(floats("c.data") == floats("a.data") + 11), "a store")
    call check(.not. allocated(c), "an array is allocated for the region alone")

    name = "c.data"
    !$omp target if(count < 0) map(tofrom: a={name}) nowait depend(inout: a)
    a(1) = 0
    !$omp end target
    call check(sum(floats("c.data")) == sum(a) .and. a(2) == 13, "on the host")
  end subroutine

  subroutine sizes_from_files()
    real, allocatable :: a(:)
    real(8), pointer :: b(:), plane(:, :)
    type(ompx_meta_t) :: meta, shaped
    integer :: i
    nullify (b, plane)
    shaped%dimensions = 2
    shaped%shape(:2) = [n / 4, 4]
    !$omp target data map(to: a={"a.data", metadata(meta)}) &
    !$omp map(from: b={"b.npy", metadata(shaped)})
    call check(size(a) == n .and. size(b) == n .and. meta%bytes == 4 * n, "sizes")
    !$omp target parallel do
    do i = 1, size(a)
      b(i) = 2 * a(i)
    end do
    !$omp end target data
    !$omp target data map(to: plane={"b.npy", hostonly})
    !$omp end target data
    call check(all(shape(plane) == [4, n / 4]) .and. plane(1, 2) == 10, "an array takes the shape")
    if (ending == "type") then
      !$omp target enter data map(to: a={"b.npy"})
    end if
  end subroutine

  subroutine images()
    integer(1) :: pixels(3, 5, 4)
    integer(1), allocatable :: again(:, :, :)
    type(ompx_meta_t) :: meta
    pixels = reshape([(int(k, 1), k = 1, 60)], shape(pixels))
    meta%width = 5; meta%height = 4; meta%channels = 3
    !$omp target update from(pixels={"a.png", hostonly, metadata(hostonly: meta)})
    !$omp target map(to: again={png: "a.png", host})
    block
      again(1, 1, 1) = 0
    end block
    call check(all(shape(again) == shape(pixels)) .and. all(again == pixels), "an image")
  end subroutine

  subroutine without_regions()
    real, allocatable :: a(:)
    !$omp target enter data map(to: a={"a.data"})
    !$omp target update to(a(2:3)={"a.data", offset(4 * (n - 2))})
    !$omp target exit data map(from: a(:4)={"d.data"})
    call check(all(floats("d.data") == [1, n - 1, n, 4]), "enter, update and exit")
    deallocate (a)
  end subroutine
end program
