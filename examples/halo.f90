! Heat spreads along a strip whose rows are divided among the ranks. Each step, a rank puts its first
! and last row into its neighbours' halos, from device to device. In Fortran a row has gaps, and the
! section says all that the runtime needs.
!
!   diomp fc examples/halo.f90 -o halo && diomp run -n 2 ./halo
program halo
  use diomp
  implicit none
  integer, parameter :: all_rows = 24, columns = 16, steps = 50
  real(8), allocatable, asynchronous :: u(:, :)
  real(8), allocatable :: next(:, :)
  real(8) :: heat, total
  integer :: rank, ranks, rows, step, i, j, status

  rank = omp_get_rank_num()
  ranks = omp_get_num_ranks()
  if (mod(all_rows, ranks) /= 0) error stop "the number of ranks must divide 24"
  rows = all_rows / ranks
  allocate(u(0:rows + 1, 0:columns + 1), next(rows, columns), source=0d0)
  if (rank == 0) u(0, :) = 100

  !$omp target data map(to: u) map(alloc: next)
  do step = 1, steps
    status = ompx_barrier(OMPX_WORLD)   ! every rank has mapped, or has read its halos
    if (rank > 0) status = ompx_put(rank - 1, u(rows + 1, :), u(1, :))
    if (rank < ranks - 1) status = ompx_put(rank + 1, u(0, :), u(rows, :))
    status = ompx_barrier(OMPX_WORLD)

    !$omp target teams distribute parallel do
    do j = 1, columns
      next(:, j) = (u(:rows - 1, j) + u(2:, j) + u(1:rows, j - 1) + u(1:rows, j + 1)) / 4
    end do
    !$omp target teams distribute parallel do
    do j = 1, columns
      u(1:rows, j) = next(:, j)
    end do
  end do

  heat = 0
  !$omp target teams distribute parallel do collapse(2) reduction(+: heat)
  do j = 1, columns
    do i = 1, rows
      heat = heat + u(i, j)
    end do
  end do
  !$omp end target data

  status = ompx_reduce(heat, total, 1_c_size_t, OMPX_DOUBLE, OMPX_SUM, 0, OMPX_WORLD)
  if (rank == 0) print '(a, f0.4)', "the strip holds ", total
end program
