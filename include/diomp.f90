! diomp: <diomp.h> for Fortran. The header says what each function does.
! SPDX-License-Identifier: MIT OR Apache-2.0
!
! A buffer is a scalar, an array or a section of any type, or a type(c_ptr), which stands for what it
! points at. The module holds no code, so there is nothing to link but libdiomp.
module diomp
  use, intrinsic :: iso_c_binding
  use omp_lib_kinds, only: omp_depend_kind
  implicit none

  integer, parameter :: ompx_group_kind = c_intptr_t, ompx_request_kind = c_intptr_t
  integer(ompx_group_kind), parameter :: OMPX_WORLD = 1, OMPX_NO_GROUP = 0
  integer(c_int), parameter :: OMPX_NO_DEVICE = -1, OMPX_NO_COLOR = -1
  integer(c_int), parameter :: OMPX_MAX_DIMENSIONS = 8

  enum, bind(c)
    enumerator :: OMPX_SUCCESS = 0, OMPX_ERR_ARGUMENT, OMPX_ERR_RANGE, OMPX_ERR_NO_MATCH
    enumerator :: OMPX_ERR_MEMORY, OMPX_ERR_MAPPING, OMPX_ERR_PEER, OMPX_ERR_SYSTEM
    enumerator :: OMPX_ERRORS_ABORT = 0, OMPX_ERRORS_RETURN
    enumerator :: OMPX_INT8 = 1, OMPX_UINT8, OMPX_INT16, OMPX_UINT16, OMPX_INT32, OMPX_UINT32
    enumerator :: OMPX_INT64, OMPX_UINT64, OMPX_HALF, OMPX_BFLOAT16, OMPX_FLOAT, OMPX_DOUBLE
    enumerator :: OMPX_SUM = 32, OMPX_PROD, OMPX_MIN, OMPX_MAX, OMPX_BAND, OMPX_BOR, OMPX_BXOR
  end enum

  type, bind(c) :: ompx_member_t
    integer(c_int) :: rank, device
  end type

  type, bind(c) :: ompx_meta_t
    integer(c_size_t) :: bytes = 0
    integer(c_long) :: width = 0, height = 0, channels = 0, dimensions = 0
    integer(c_long) :: shape(OMPX_MAX_DIMENSIONS) = 0
    integer(c_long) :: records = 0, quality = 0
  end type

  ! ---- Ranks and errors ----

  interface
    integer(c_int) function omp_get_rank_num() bind(c)
      import
    end function
    integer(c_int) function omp_get_num_ranks() bind(c)
      import
    end function
    integer(c_int) function ompx_init_with(rank, ranks, allgather, context) bind(c)
      import
      integer(c_int), value :: rank, ranks
      type(c_funptr), value :: allgather
      type(c_ptr), value :: context
    end function
    integer(c_int) function ompx_set_error_mode(mode) bind(c)
      import
      integer(c_int), value :: mode
    end function
    integer(c_int) function ompx_last_error() bind(c)
      import
    end function
    type(c_ptr) function ompx_error_message() bind(c)
      import
    end function
    ! ompx_error_message, as much as fits.
    subroutine ompx_error_text(text) bind(c, name="__diomp_f_ompx_error_text")
      character(*), intent(out) :: text
    end subroutine
  end interface

  ! ---- Global memory ----

  interface
    type(c_ptr) function ompx_alloc(bytes) bind(c)
      import
      integer(c_size_t), value :: bytes
    end function
    type(c_ptr) function ompx_target_alloc(bytes, device) bind(c)
      import
      integer(c_size_t), value :: bytes
      integer(c_int), value :: device
    end function
    integer(c_int) function ompx_free(p) bind(c, name="__diomp_f_ompx_free")
      import
      type(*), dimension(..), asynchronous :: p
    end function
    integer(c_int) function ompx_share(p, g) bind(c, name="__diomp_f_ompx_share")
      import
      type(*), dimension(..), asynchronous :: p
      integer(ompx_group_kind), value :: g
    end function
    type(c_ptr) function ompx_ptr(p, rank) bind(c, name="__diomp_f_ompx_ptr")
      import
      type(*), dimension(..), asynchronous :: p
      integer(c_int), value :: rank
    end function
    integer(c_int) function ompx_remote_device(rank, device) bind(c)
      import
      integer(c_int), value :: rank, device
    end function
  end interface

  ! ---- Transfers. Without `bytes`, they copy as `dst = src` would ----

  interface
    integer(c_int) function ompx_put(rank, dst, src, bytes) bind(c, name="__diomp_f_ompx_put")
      import
      integer(c_int), value :: rank
      type(*), dimension(..), asynchronous :: dst, src
      integer(c_size_t), intent(in), optional :: bytes
    end function
    integer(c_int) function ompx_get(dst, rank, src, bytes) bind(c, name="__diomp_f_ompx_get")
      import
      integer(c_int), value :: rank
      type(*), dimension(..), asynchronous :: dst, src
      integer(c_size_t), intent(in), optional :: bytes
    end function
    integer(c_int) function ompx_put_strided(rank, dst, dst_stride, src, src_stride, block, count) &
        bind(c, name="__diomp_f_ompx_put_strided")
      import
      integer(c_int), value :: rank
      type(*), dimension(..), asynchronous :: dst, src
      integer(c_size_t), value :: dst_stride, src_stride, block, count
    end function
    integer(c_int) function ompx_get_strided(dst, dst_stride, rank, src, src_stride, block, count) &
        bind(c, name="__diomp_f_ompx_get_strided")
      import
      integer(c_int), value :: rank
      type(*), dimension(..), asynchronous :: dst, src
      integer(c_size_t), value :: dst_stride, src_stride, block, count
    end function
    integer(c_int) function ompx_put_async(rank, dst, src, bytes, depobj_count, depobjs) &
        bind(c, name="__diomp_f_ompx_put_async")
      import
      integer(c_int), value :: rank
      type(*), dimension(..), asynchronous :: dst, src
      integer(c_size_t), intent(in), optional :: bytes
      integer(c_int), value :: depobj_count
      integer(omp_depend_kind), intent(in), optional :: depobjs(*)
    end function
    integer(c_int) function ompx_get_async(dst, rank, src, bytes, depobj_count, depobjs) &
        bind(c, name="__diomp_f_ompx_get_async")
      import
      integer(c_int), value :: rank
      type(*), dimension(..), asynchronous :: dst, src
      integer(c_size_t), intent(in), optional :: bytes
      integer(c_int), value :: depobj_count
      integer(omp_depend_kind), intent(in), optional :: depobjs(*)
    end function
    integer(c_int) function ompx_fence() bind(c)
      import
    end function
    integer(c_int) function ompx_barrier(g) bind(c)
      import
      integer(ompx_group_kind), value :: g
    end function
    integer(c_int) function ompx_barrier_nb(g, request) bind(c)
      import
      integer(ompx_group_kind), value :: g
      integer(ompx_request_kind), intent(out) :: request
    end function
    integer(c_int) function ompx_barrier_async(g, depobj_count, depobjs) bind(c)
      import
      integer(ompx_group_kind), value :: g
      integer(c_int), value :: depobj_count
      integer(omp_depend_kind), intent(in), optional :: depobjs(*)
    end function
  end interface

  ! ---- Signals and locks ----

  interface
    integer(c_int) function ompx_put_signal(rank, dst, src, bytes, signal, value) &
        bind(c, name="__diomp_f_ompx_put_signal")
      import
      integer(c_int), value :: rank
      type(*), dimension(..), asynchronous :: dst, src
      integer(c_size_t), intent(in), optional :: bytes
      integer(c_int64_t), asynchronous :: signal
      integer(c_int64_t), value :: value
    end function
    integer(c_int) function ompx_signal_wait(signal, at_least) bind(c)
      import
      integer(c_int64_t), asynchronous :: signal
      integer(c_int64_t), value :: at_least
    end function
    ! `which` counts from 0.
    integer(c_int) function ompx_signal_wait_any(signals, count, at_least, which) bind(c)
      import
      integer(c_int64_t), asynchronous :: signals(*)
      integer(c_size_t), value :: count
      integer(c_int64_t), value :: at_least
      integer(c_size_t), intent(out) :: which
    end function
    integer(c_int64_t) function ompx_signal_fetch(signal) bind(c)
      import
      integer(c_int64_t), asynchronous :: signal
    end function
    integer(c_int) function ompx_lock(rank, lock) bind(c)
      import
      integer(c_int), value :: rank
      integer(c_int64_t), asynchronous :: lock
    end function
    integer(c_int) function ompx_trylock(rank, lock, acquired) bind(c)
      import
      integer(c_int), value :: rank
      integer(c_int64_t), asynchronous :: lock
      integer(c_int), intent(out) :: acquired
    end function
    integer(c_int) function ompx_unlock(rank, lock) bind(c)
      import
      integer(c_int), value :: rank
      integer(c_int64_t), asynchronous :: lock
    end function
  end interface

  ! ---- Atomics ----

  interface
    integer(c_int32_t) function ompx_atomic_load_i32(rank, p) bind(c)
      import
      integer(c_int), value :: rank
      integer(c_int32_t), asynchronous :: p
    end function
    integer(c_int) function ompx_atomic_store_i32(rank, p, value) bind(c)
      import
      integer(c_int), value :: rank
      integer(c_int32_t), asynchronous :: p
      integer(c_int32_t), value :: value
    end function
    integer(c_int32_t) function ompx_atomic_compare_swap_i32(rank, p, expected, value) bind(c)
      import
      integer(c_int), value :: rank
      integer(c_int32_t), asynchronous :: p
      integer(c_int32_t), value :: expected, value
    end function
    integer(c_int64_t) function ompx_atomic_load_i64(rank, p) bind(c)
      import
      integer(c_int), value :: rank
      integer(c_int64_t), asynchronous :: p
    end function
    integer(c_int) function ompx_atomic_store_i64(rank, p, value) bind(c)
      import
      integer(c_int), value :: rank
      integer(c_int64_t), asynchronous :: p
      integer(c_int64_t), value :: value
    end function
    integer(c_int64_t) function ompx_atomic_compare_swap_i64(rank, p, expected, value) bind(c)
      import
      integer(c_int), value :: rank
      integer(c_int64_t), asynchronous :: p
      integer(c_int64_t), value :: expected, value
    end function
  end interface

  abstract interface
    integer(c_int32_t) function update_i32(rank, p, value) bind(c)
      import
      integer(c_int), value :: rank
      integer(c_int32_t), asynchronous :: p
      integer(c_int32_t), value :: value
    end function
    integer(c_int64_t) function update_i64(rank, p, value) bind(c)
      import
      integer(c_int), value :: rank
      integer(c_int64_t), asynchronous :: p
      integer(c_int64_t), value :: value
    end function
  end interface
  private :: update_i32, update_i64
  procedure(update_i32), bind(c) :: ompx_atomic_swap_i32, ompx_atomic_fetch_add_i32, &
    ompx_atomic_fetch_and_i32, ompx_atomic_fetch_or_i32, ompx_atomic_fetch_xor_i32, &
    ompx_atomic_fetch_min_i32, ompx_atomic_fetch_max_i32
  procedure(update_i64), bind(c) :: ompx_atomic_swap_i64, ompx_atomic_fetch_add_i64, &
    ompx_atomic_fetch_and_i64, ompx_atomic_fetch_or_i64, ompx_atomic_fetch_xor_i64, &
    ompx_atomic_fetch_min_i64, ompx_atomic_fetch_max_i64

  ! ---- Groups. Ranks and indices count from 0 ----

  interface
    integer(c_int) function ompx_group_create(out, ranks, n) bind(c)
      import
      integer(ompx_group_kind), intent(out) :: out
      integer(c_int), intent(in) :: ranks(*)
      integer(c_int), value :: n
    end function
    integer(c_int) function ompx_group_create_devices(out, members, n) bind(c)
      import
      integer(ompx_group_kind), intent(out) :: out
      type(ompx_member_t), intent(in) :: members(*)
      integer(c_int), value :: n
    end function
    integer(c_int) function ompx_group_split(out, parent, color, key) bind(c)
      import
      integer(ompx_group_kind), intent(out) :: out
      integer(ompx_group_kind), value :: parent
      integer(c_int), value :: color, key
    end function
    integer(c_int) function ompx_group_split_multi(out, parent, colors, keys) bind(c)
      import
      integer(ompx_group_kind), intent(out) :: out(*)
      integer(ompx_group_kind), value :: parent
      integer(c_int), intent(in) :: colors(*), keys(*)
    end function
    integer(c_int) function ompx_group_merge(out, parent, a, b) bind(c)
      import
      integer(ompx_group_kind), intent(out) :: out
      integer(ompx_group_kind), value :: parent, a, b
    end function
    integer(c_int) function ompx_group_destroy(g) bind(c)
      import
      integer(ompx_group_kind), value :: g
    end function
    integer(c_int) function ompx_group_size(g) bind(c)
      import
      integer(ompx_group_kind), value :: g
    end function
    integer(c_int) function ompx_group_rank(g) bind(c)
      import
      integer(ompx_group_kind), value :: g
    end function
    integer(c_int) function ompx_group_local_size(g) bind(c)
      import
      integer(ompx_group_kind), value :: g
    end function
    integer(c_int) function ompx_group_local_rank(g, i) bind(c)
      import
      integer(ompx_group_kind), value :: g
      integer(c_int), value :: i
    end function
    integer(c_int) function ompx_group_member(g, index, member) bind(c)
      import
      integer(ompx_group_kind), value :: g
      integer(c_int), value :: index
      type(ompx_member_t), intent(out) :: member
    end function
  end interface

  ! ---- Requests ----

  interface
    integer(c_int) function ompx_wait(request) bind(c)
      import
      integer(ompx_request_kind), intent(inout) :: request
    end function
    integer(c_int) function ompx_wait_all(requests, count) bind(c)
      import
      integer(ompx_request_kind), intent(inout) :: requests(*)
      integer(c_size_t), value :: count
    end function
    integer(c_int) function ompx_test(request, done) bind(c)
      import
      integer(ompx_request_kind), intent(inout) :: request
      integer(c_int), intent(out) :: done
    end function
  end interface

  ! ---- Collectives, each in the six forms of the header. flang preprocesses every file. ----

! Each of the arguments BUFFERS and SCALARS names a macro, which declares those arguments.
#define FORM(NAME, SYMBOL, BUFFERS, SCALARS, ...) \
  integer(c_int) function NAME(__VA_ARGS__) bind(c, name=SYMBOL); \
    import; BUFFERS(); SCALARS(); integer(ompx_group_kind), value :: g
#define FORMS(NAME, PREFIX, BUFFERS, SCALARS, ...) \
  FORM(NAME, PREFIX // #NAME, BUFFERS, SCALARS, __VA_ARGS__, g); \
  end function; \
  FORM(NAME##_nb, PREFIX // #NAME // "_nb", BUFFERS, SCALARS, __VA_ARGS__, g, request); \
    integer(ompx_request_kind), intent(out) :: request; \
  end function; \
  FORM(NAME##_async, PREFIX // #NAME // "_async", BUFFERS, SCALARS, __VA_ARGS__, g, depobj_count, depobjs); \
    integer(c_int), value :: depobj_count; \
    integer(omp_depend_kind), intent(in), optional :: depobjs(*); \
  end function
#define COLLECTIVE(NAME, SCALARS, ...) \
  FORMS(NAME, "__diomp_f_", TWO_BUFFERS, SCALARS, src, dst, __VA_ARGS__); \
  FORMS(NAME##_multi, "", TWO_LISTS, SCALARS, srcs, dsts, __VA_ARGS__)

#define ONE_BUFFER() type(*), dimension(..), asynchronous :: buf
#define ONE_LIST() type(c_ptr), intent(in) :: bufs(*)
#define TWO_BUFFERS() type(*), dimension(..), asynchronous :: src, dst
#define TWO_LISTS() type(c_ptr), intent(in) :: srcs(*), dsts(*)
#define BLOCKS() integer(c_size_t), value :: bytes
#define ROOTED_BLOCKS() BLOCKS(); integer(c_int), value :: root
#define REDUCTION() integer(c_size_t), value :: count; integer(c_int), value :: type, op
#define ROOTED_REDUCTION() REDUCTION(), root

  interface
    FORMS(ompx_bcast, "__diomp_f_", ONE_BUFFER, ROOTED_BLOCKS, buf, bytes, root)
    FORMS(ompx_bcast_multi, "", ONE_LIST, ROOTED_BLOCKS, bufs, bytes, root)
    COLLECTIVE(ompx_allreduce, REDUCTION, count, type, op)
    COLLECTIVE(ompx_reduce, ROOTED_REDUCTION, count, type, op, root)
    COLLECTIVE(ompx_reduce_scatter, REDUCTION, count, type, op)
    COLLECTIVE(ompx_allgather, BLOCKS, bytes)
    COLLECTIVE(ompx_gather, ROOTED_BLOCKS, bytes, root)
    COLLECTIVE(ompx_scatter, ROOTED_BLOCKS, bytes, root)
    COLLECTIVE(ompx_alltoall, BLOCKS, bytes)
  end interface
end module
