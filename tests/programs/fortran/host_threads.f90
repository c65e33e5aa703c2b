! Kernels that the threads of a parallel region start. flang cannot compile this with source positions,
! so it also shows that buffers match without them.
module counting
contains
  subroutine count_to_hundred(total)
    !$omp declare target
    integer :: total, i
    !$omp do
    do i = 1, 100
      total = total + 1
    end do
  end subroutine
end module

program host_threads
  use counting
  use diomp
  use omp_lib
  implicit none
  integer :: total, me, status
  integer, asynchronous :: first(2), second(2)
  total = 0
  !$omp parallel num_threads(3) reduction(+: total)
  !$omp target map(total)
  call count_to_hundred(total)
  !$omp end target
  !$omp target teams map(total)
  total = total + omp_get_thread_num()
  !$omp end target teams
  !$omp end parallel

  me = omp_get_rank_num()
  first = me
  second = 10 + me
  ! The ranks reach these directives in different orders.
  if (me == 0) call map_first()
  !$omp target enter data map(to: second)
  if (me == 1) call map_first()
  status = ompx_barrier(OMPX_WORLD)
  status = ompx_put(1 - me, first(1), second(2))
  status = ompx_barrier(OMPX_WORLD)
  !$omp target exit data map(from: first, second)
  if (me == 0) print '(*(i0, :, " "))', total, first, second
contains
  subroutine map_first()
    !$omp target enter data map(to: first)
  end subroutine
end program
