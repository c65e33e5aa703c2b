! What compute.F90 and indirect.f90 use from another file: only the module's file tells what these names are.
module state
  implicit none
  type :: grid
    integer :: cells = 0
    real(8), allocatable :: u(:)
    real(8), pointer :: v(:) => null()
  contains
    procedure :: total
  end type
  real(8) :: scratch(3), factor = 2
  real(8), allocatable :: table(:)
  !$acc declare copyin(factor) create(table)
contains
  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine

  real(8) function total(g)
    class(grid), intent(in) :: g
    total = sum(g%u)
  end function

  real(8) function scaled(i)
    !$acc routine seq
    implicit none
    integer, value :: i
    scaled = factor * table(i)
  end function

  subroutine double_all(a, n)
    !$acc routine gang
    integer, intent(in) :: n
    real(8) :: a(n)
    integer :: i
    !$acc loop gang
    do i = 1, n
      a(i) = 2 * a(i)
    end do
  end subroutine

  subroutine split(x, whole, rest)
    !$acc routine
    real(8) :: x, rest
    integer :: whole
    whole = int(x)
    rest = x - whole
  end subroutine
end module
