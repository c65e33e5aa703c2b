! The diomp module, on any number of ranks. With an argument, the job ends as that says.
program api
  use diomp
  use omp_lib
  implicit none
  integer(c_size_t), parameter :: one = 1
  integer :: me, ranks, left, right
  character(20) :: ending

  me = omp_get_rank_num()
  ranks = omp_get_num_ranks()
  left = modulo(me - 1, ranks)
  right = modulo(me + 1, ranks)
  call get_command_argument(1, ending)
  if (ending == "no_match") call no_match()
  call sections()
  call allocations()
  call atomics_and_signals()
  call collectives()
  call refusals()
  print '(a)', "done"
contains
  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine

  subroutine ok(status)
    integer, intent(in) :: status
    call check(status == OMPX_SUCCESS, "a call failed")
  end subroutine

  function pattern(rank)
    integer :: rank, pattern(6, 5, 4), i
    pattern = reshape([(1000 * rank + i, i = 1, 120)], [6, 5, 4])
  end function

  subroutine sections()
    integer, allocatable, asynchronous :: from(:, :, :), to(:, :, :), other(:)
    integer, asynchronous :: face(20), fixed(4)
    integer :: theirs(6, 5, 4), expected(6, 5, 4)
    from = pattern(me)
    allocate(to(6, 5, 4), other(3), source=0)
    fixed = me
    ! What one rank maps elsewhere must shift nothing.
    if (me == 0) then
      !$omp target enter data map(to: other)
    end if
    !$omp target data map(to: from) map(tofrom: to, fixed)
    call ok(ompx_barrier(OMPX_WORLD))
    call ok(ompx_put(right, to(1, :, :), from(6, :, :)))
    call ok(ompx_put(right, to(2:6:2, 2, 1:4:3), from(1:3, 5, 3:4)))
    call ok(ompx_put(right, to(3, 5, 4), from(1, 1, 1), 8_c_size_t))
    call ok(ompx_put(right, to(2, 1:0, :), from(1:0, 1, :)))
    call ok(ompx_put_strided(right, to(5, 1, 2), 48_c_size_t, from, 4_c_size_t, 4_c_size_t, 2 * one))
    call ok(ompx_put_async(right, fixed(2:3), from(1:2, 1, 1), depobj_count=0))
    call ok(ompx_get(face, left, from(3, :, :)))
    call ok(ompx_barrier(OMPX_WORLD))
    !$omp taskwait
    !$omp end target data
    theirs = pattern(left)
    expected = 0
    expected(1, :, :) = theirs(6, :, :)
    expected(2:6:2, 2, 1:4:3) = theirs(1:3, 5, 3:4)
    expected(3:4, 5, 4) = theirs(1:2, 1, 1)
    expected(5, 1:3:2, 2) = theirs(1:2, 1, 1)
    call check(all(to == expected), "puts of sections")
    call check(all(fixed == [me, theirs(1:2, 1, 1), me]), "a put as a task")
    call check(all(face == [theirs(3, :, :)]), "a get of a section")
    if (me == 0) then
      !$omp target exit data map(delete: other)
    end if
  end subroutine

  subroutine allocations()
    real(8), pointer :: a(:)
    real(8), asynchronous :: got(4)
    type(c_ptr) :: on_device
    call c_f_pointer(ompx_alloc(32_c_size_t), a, [4])
    on_device = ompx_target_alloc(32_c_size_t, omp_get_default_device())
    a = me + [1, 2, 3, 4]
    call ok(ompx_put(right, on_device, c_loc(a), 32_c_size_t))
    call ok(ompx_barrier(OMPX_WORLD))
    got = 0
    call ok(ompx_get_strided(got, 16_c_size_t, me, on_device, 8_c_size_t, 8_c_size_t, 2 * one))
    call ok(ompx_get_async(got(2), right, a(4), depobj_count=0))
    call ok(ompx_barrier(OMPX_WORLD))
    !$omp taskwait
    call check(all(got == [left + 1, right + 4, left + 2, 0]), "type(c_ptr) as a buffer")
    call check(c_associated(ompx_ptr(a(2), me), c_loc(a(2))), "ompx_ptr")
    call ok(ompx_free(on_device))
    call ok(ompx_free(a))
  end subroutine

  subroutine atomics_and_signals()
    integer(8), pointer :: words(:)
    integer(8), asynchronous :: mine
    integer(4), pointer :: small
    call c_f_pointer(ompx_alloc(48_c_size_t), words, [6])
    call c_f_pointer(c_loc(words(6)), small)
    mine = 7 + me
    call ok(ompx_put_signal(right, words(1), mine, signal=words(2), value=3_8))
    call ok(ompx_signal_wait(words(2), 3_8))
    call check(words(1) == 7 + left, "a put with a signal")
    call check(ompx_atomic_fetch_add_i64(0, words(3), 2_8**40) < 2_8**40 * ranks, "fetch_add")
    call check(ompx_atomic_fetch_max_i32(0, small, me + 1) <= ranks, "fetch_max")
    call ok(ompx_lock(0, words(4)))
    call ok(ompx_atomic_store_i64(0, words(5), ompx_atomic_load_i64(0, words(5)) + 1))
    call ok(ompx_unlock(0, words(4)))
    call ok(ompx_barrier(OMPX_WORLD))
    if (me == 0) call check(words(3) == 2_8**40 * ranks .and. words(5) == ranks, "atomics")
    if (me == 0) call check(small == ranks, "an atomic of 32 bits")
    call ok(ompx_free(words))
  end subroutine

  subroutine collectives()
    integer, asynchronous, target :: each(ranks), got(ranks), value, i
    real(4), allocatable, target :: mapped(:)
    complex(8) :: z
    integer(ompx_group_kind) :: half
    integer(ompx_request_kind) :: request
    type(ompx_member_t) :: member
    call ok(ompx_allgather(me, each, 4 * one, OMPX_WORLD))
    call check(all(each == [(i, i = 0, ranks - 1)]), "allgather")
    each = 10 * me + each
    call ok(ompx_alltoall_nb(each, got, 4 * one, OMPX_WORLD, request))
    call ok(ompx_wait(request))
    call check(all(got == [(10 * i + me, i = 0, ranks - 1)]), "alltoall")
    call ok(ompx_scatter(each, value, 4 * one, ranks - 1, OMPX_WORLD))
    call check(value == 10 * (ranks - 1) + me, "scatter")
    call ok(ompx_reduce_scatter(each, value, one, OMPX_INT32, OMPX_MIN, OMPX_WORLD))
    call check(value == me, "reduce_scatter")
    ! Only the root needs room.
    call ok(ompx_gather(right, got(:merge(ranks, 0, me == 0)), 4 * one, 0, OMPX_WORLD))
    if (me == 0) call check(all(got == [(modulo(i, ranks), i = 1, ranks)]), "gather")
    call ok(ompx_bcast_multi([c_loc(value)], 4 * one, ranks - 1, OMPX_WORLD))
    call check(value == ranks - 1, "bcast_multi")
    z = (1, 2)
    call ok(ompx_allreduce(z, z, 2 * one, OMPX_DOUBLE, OMPX_SUM, OMPX_WORLD))
    call check(z == ranks * (1, 2), "a complex sum")

    call ok(ompx_group_split(half, OMPX_WORLD, mod(me, 2), -me))
    call ok(ompx_group_member(half, ompx_group_rank(half), member))
    call check(member%rank == me .and. member%device == OMPX_NO_DEVICE, "a member")
    allocate(mapped(5000), source=1.0)
    !$omp target data map(mapped)
    !$omp target data use_device_addr(mapped)
    call ok(ompx_allreduce(mapped, mapped, 5000 * one, OMPX_FLOAT, OMPX_SUM, half))
    !$omp end target data
    call check(all(mapped == 1), "the host's copy is not reduced")
    !$omp end target data
    call check(all(mapped == ompx_group_size(half)), "the device's copy is reduced")
    call ok(ompx_group_destroy(half))
  end subroutine

  subroutine refused(status, code, words)
    integer, intent(in) :: status, code
    character(*), intent(in) :: words
    character(300) :: message
    call ompx_error_text(message)
    call check(status == code .and. index(message, words) > 0, words // ", not " // trim(message))
  end subroutine

  subroutine refusals()
    real(8), pointer :: a(:, :)
    real(8) :: b(4, 4)
    real(4) :: single(4)
    complex(8) :: z
    integer(8) :: signal
    call c_f_pointer(ompx_alloc(128_c_size_t), a, [4, 4])
    call ok(ompx_set_error_mode(OMPX_ERRORS_RETURN))
    call refused(ompx_put(me, a(:, 1), b(:3, 1)), OMPX_ERR_ARGUMENT, "4 elements")
    call refused(ompx_put(me, a(:, 1), single), OMPX_ERR_ARGUMENT, "different types")
    call refused(ompx_put(me, a(1, :), b(:2, :2)), OMPX_ERR_ARGUMENT, "different shapes")
    call refused(ompx_put(me, a(:, 1), b(4:1:-1, 1)), OMPX_ERR_ARGUMENT, "negative stride")
    call refused(ompx_put(me, a(1, :), b, 32_c_size_t), OMPX_ERR_ARGUMENT, "gaps")
    call refused(ompx_put(me, c_loc(a), c_loc(a)), OMPX_ERR_ARGUMENT, "Give `bytes`")
    call refused(ompx_get(b(:, 1), me, a, 40_c_size_t), OMPX_ERR_RANGE, "has 32 bytes")
    call refused(ompx_put_signal(me, a(1, :), b(1, :), signal=signal, value=1_8), &
                 OMPX_ERR_ARGUMENT, "gaps")
    call refused(ompx_bcast(b(1, :), 32_c_size_t, 0, OMPX_WORLD), OMPX_ERR_ARGUMENT, "gaps")
    call refused(ompx_allreduce(single, single, 5 * one, OMPX_FLOAT, OMPX_SUM, OMPX_WORLD), &
                 OMPX_ERR_RANGE, "has 16 bytes")
    call refused(ompx_allreduce(single, single, one, OMPX_DOUBLE, OMPX_SUM, OMPX_WORLD), &
                 OMPX_ERR_ARGUMENT, "Pass OMPX_FLOAT")
    call refused(ompx_allreduce(z, z, 2 * one, OMPX_DOUBLE, OMPX_PROD, OMPX_WORLD), &
                 OMPX_ERR_ARGUMENT, "complex")
    call ok(ompx_set_error_mode(OMPX_ERRORS_ABORT))
    call ok(ompx_free(a))
  end subroutine

  subroutine no_match()
    real(8), allocatable :: lonely(:)
    allocate(lonely(4))
    print '(a, i0)', "before the failure on rank ", me
    if (me == 0) then
      !$omp target enter data map(alloc: lonely)
    end if
    call ok(ompx_barrier(OMPX_WORLD))
    if (me == 0) call ok(ompx_put(right, lonely, lonely))
    call ok(ompx_barrier(OMPX_WORLD))
  end subroutine
end program
