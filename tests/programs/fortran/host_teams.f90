! Leagues on the host, where flang ends a reduction with a barrier that a team's idle threads never reach.
module host_leagues
  use omp_lib
  implicit none
contains
  subroutine sum_with(teams, threads)
    integer, intent(in) :: teams, threads
    integer :: i, total
    logical :: offloads
    offloads = command_argument_count() > 0
    total = 0
    !$omp target teams distribute reduction(+: total) if(offloads) num_teams(teams) thread_limit(threads)
    do i = 1, 100
      total = total + i
    end do
    if (total /= 5050) error stop "the sum"
  end subroutine

  ! Thread 0 is the one that runs the team's own code.
  subroutine barriers_still_hold_inside()
    integer :: late, seen
    real(8) :: start
    late = 0
    seen = 0
    !$omp teams num_teams(1) thread_limit(2)
    !$omp parallel num_threads(2) private(start)
    if (omp_get_thread_num() == 1) then
      start = omp_get_wtime()
      do while (omp_get_wtime() < start + 0.02)
      end do
      late = 1
    end if
    !$omp barrier
    if (omp_get_thread_num() == 0) seen = late
    !$omp end parallel
    !$omp end teams
    if (seen /= 1) error stop "the barrier"
  end subroutine
end module

program host_teams
  use host_leagues
  call sum_with(1, 2)
  call sum_with(2, 2)
  call sum_with(3, 1)
  call barriers_still_hold_inside()
  call omp_set_max_active_levels(3)
  !$omp parallel num_threads(2)
  call sum_with(2, 2)
  !$omp end parallel
  print '(a)', "done"
end program
