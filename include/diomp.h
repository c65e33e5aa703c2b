/* diomp: global memory for OpenMP target programs. C99 and C++.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * No init or finalize call is needed, and every call is thread-safe. Calls return 0 on success.
 * By default an error prints one message and ends the whole job; see ompx_set_error_mode.
 *
 * A remote argument is an address in the caller's own buffer. It means the same byte offset in
 * the matching buffer of `rank`, and is checked against the size of that buffer.
 */
#ifndef DIOMP_H
#define DIOMP_H

#include <diomp/storage.h>
#include <omp.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Ranks ---- */

int omp_get_rank_num(void);
int omp_get_num_ranks(void);

/* For a launcher that speaks neither PMI-1 nor PMIx. Call it on every rank, before anything is
 * mapped or allocated. `allgather` returns 0 once `all` holds every rank's `bytes_each`, in rank
 * order; it is not used after this call returns. If the job has already been joined with the same
 * rank and size, nothing is done. */
typedef int ompx_allgather_fn(const void *mine, void *all, size_t bytes_each, void *context);
int ompx_init_with(int rank, int ranks, ompx_allgather_fn *allgather, void *context);

typedef struct ompx_group ompx_group_t;
#define OMPX_WORLD ((ompx_group_t *)1)

/* ---- Errors ---- */

enum {
  OMPX_SUCCESS = 0,
  OMPX_ERR_ARGUMENT = 1, /* a bad rank, device, group, alignment or null pointer */
  OMPX_ERR_RANGE = 2,    /* past the end of a buffer */
  OMPX_ERR_NO_MATCH = 3, /* not global memory, or the peer has no matching buffer */
  OMPX_ERR_MEMORY = 4,   /* memory exhausted */
  OMPX_ERR_MAPPING = 5,  /* conflicts with what is mapped */
  OMPX_ERR_PEER = 6,     /* another rank exited, failed or made a different collective call */
  OMPX_ERR_SYSTEM = 7    /* the operating system or LLVM refused */
};

enum { OMPX_ERRORS_ABORT = 0, OMPX_ERRORS_RETURN = 1 };

/* Chooses, for the whole rank, whether a failed call ends the job or returns. A call that returns
 * a pointer then gives null, ompx_remote_device gives -2, and an atomic gives 0. A failed
 * directive or a lost peer (OMPX_ERR_PEER) always ends the job. */
int ompx_set_error_mode(int mode);
/* The code of this thread's latest failure. Reading it resets it to OMPX_SUCCESS. */
int ompx_last_error(void);
/* The text of this thread's latest failure, valid until its next one. Never null. */
const char *ompx_error_message(void);

/* ---- Global memory. All four calls are collective; sizes may differ from rank to rank. ---- */

void *ompx_alloc(size_t bytes);                    /* zeroed host memory */
void *ompx_target_alloc(size_t bytes, int device); /* zeroed device memory */
int ompx_free(void *p);
/* Pairs the buffers that hold the members' `p`: mapped, or from omp_target_alloc. A member with
 * nothing to offer passes null. */
int ompx_share(void *p, ompx_group_t *g);

/* ---- Transfers. Reuse a put's source, or read a get's destination, only after a fence. ---- */

int ompx_put(int rank, void *dst, const void *src, size_t bytes);
int ompx_get(void *dst, int rank, const void *src, size_t bytes);

/* `count` blocks of `block` bytes. A stride is the distance in bytes from one block's start to
 * the next; `dst_stride` is at least `block`. */
int ompx_put_strided(int rank, void *dst, size_t dst_stride, const void *src, size_t src_stride,
                     size_t block, size_t count);
int ompx_get_strided(void *dst, size_t dst_stride, int rank, const void *src, size_t src_stride,
                     size_t block, size_t count);

/* This rank's earlier puts and gets are complete, remotely too. */
int ompx_fence(void);
/* A fence, then a barrier. */
int ompx_barrier(ompx_group_t *g);

/* The same place in the peer's buffer, for plain loads and stores, or null if out of reach. */
void *ompx_ptr(void *p, int rank);
/* A device number for omp_target_memcpy and its _async and _rect forms. */
int ompx_remote_device(int rank, int device);

/* ---- Signals ---- */

/* Adds `value` to the peer's signal once this put's bytes are visible. Orders nothing else. */
int ompx_put_signal(int rank, void *dst, const void *src, size_t bytes, uint64_t *signal,
                    uint64_t value);
int ompx_signal_wait(uint64_t *signal, uint64_t at_least);
/* Waits for one of `count` adjacent signals, and stores its index in `which`. */
int ompx_signal_wait_any(uint64_t *signals, size_t count, uint64_t at_least, size_t *which);
/* The present value of this rank's signal, without waiting. */
uint64_t ompx_signal_fetch(uint64_t *signal);

/* ---- Atomics: ompx_atomic_OP_i32, _i64, _u32 and _u64. Each is complete when it returns, and
 * all but store return the earlier value. ---- */

#define OMPX_DECLARE_ATOMICS(T, S)                                                                 \
  T ompx_atomic_load_##S(int rank, T *p);                                                          \
  int ompx_atomic_store_##S(int rank, T *p, T value);                                              \
  T ompx_atomic_swap_##S(int rank, T *p, T value);                                                 \
  T ompx_atomic_compare_swap_##S(int rank, T *p, T expected, T value);                             \
  T ompx_atomic_fetch_add_##S(int rank, T *p, T value);                                            \
  T ompx_atomic_fetch_and_##S(int rank, T *p, T value);                                            \
  T ompx_atomic_fetch_or_##S(int rank, T *p, T value);                                             \
  T ompx_atomic_fetch_xor_##S(int rank, T *p, T value);                                            \
  T ompx_atomic_fetch_min_##S(int rank, T *p, T value);                                            \
  T ompx_atomic_fetch_max_##S(int rank, T *p, T value);
OMPX_DECLARE_ATOMICS(int32_t, i32)
OMPX_DECLARE_ATOMICS(int64_t, i64)
OMPX_DECLARE_ATOMICS(uint32_t, u32)
OMPX_DECLARE_ATOMICS(uint64_t, u64)
#undef OMPX_DECLARE_ATOMICS

/* ---- Locks: a zeroed word of `rank`'s global memory, held by one thread at a time ---- */

typedef uint64_t ompx_lock_t;
int ompx_lock(int rank, ompx_lock_t *lock);
int ompx_trylock(int rank, ompx_lock_t *lock, int *acquired);
/* A fence, then the release. */
int ompx_unlock(int rank, ompx_lock_t *lock);

/* ---- Groups: ordered sets of ranks, or of (rank, device) pairs ---- */

typedef struct {
  int rank, device;
} ompx_member_t;

enum {
  OMPX_NO_DEVICE = -1, /* the device of a member that is a whole rank */
  OMPX_NO_COLOR = -1   /* to ompx_group_split: this member joins no group */
};

/* The members call it, with the same list. Other ranks may, and get null at once. */
int ompx_group_create(ompx_group_t **out, const int *ranks, int n);
int ompx_group_create_devices(ompx_group_t **out, const ompx_member_t *members, int n);
/* Collective over `parent`. Members of one color form a group, ordered by key and then as in the
 * parent. All of a rank's members take its color and key; _multi takes arrays, with an element for
 * each local member. Local members of one color get the same handle, to be destroyed once. */
int ompx_group_split(ompx_group_t **out, ompx_group_t *parent, int color, int key);
int ompx_group_split_multi(ompx_group_t **out, ompx_group_t *parent, const int *colors,
                           const int *keys);
/* Collective over `parent`. Each rank passes those of the groups that it is in, and null for the
 * others. The result has the members of `a`, then those of `b` that are not in `a`; other ranks get
 * null. Ranks may pass different groups as `a`, or as `b`: all are merged. */
int ompx_group_merge(ompx_group_t **out, ompx_group_t *parent, ompx_group_t *a, ompx_group_t *b);
/* Collective. Buffers that were shared through the group stay paired. */
int ompx_group_destroy(ompx_group_t *g);

/* These four give -1 on failure, if errors return. */
int ompx_group_size(ompx_group_t *g);
int ompx_group_rank(ompx_group_t *g);       /* the index of this rank's first member */
int ompx_group_local_size(ompx_group_t *g); /* how many members this rank has */
int ompx_group_local_rank(ompx_group_t *g, int i); /* the index of its i-th, in ascending order */
int ompx_group_member(ompx_group_t *g, int index, ompx_member_t *member);

/* ---- Collectives (OMPCCL) ----
 *
 * Every member makes the same calls on a group in the same order. A root is an index in the group.
 * A pointer means the memory it points at: pass a device address for a mapped variable's copy.
 * Each collective has these forms, and members may use different ones:
 *
 *   ompx_NAME(...)                          complete on return
 *   ompx_NAME_nb(..., &request)             complete after ompx_wait or a successful ompx_test
 *   ompx_NAME_async(..., count, depobjs)    an OpenMP task
 *   ompx_NAME_multi, _multi_nb, _multi_async
 *                                           each buffer is an array, with one for each local member
 */

typedef enum {
  OMPX_INT8 = 1,
  OMPX_UINT8,
  OMPX_INT16,
  OMPX_UINT16,
  OMPX_INT32,
  OMPX_UINT32,
  OMPX_INT64,
  OMPX_UINT64,
  OMPX_HALF,
  OMPX_BFLOAT16,
  OMPX_FLOAT,
  OMPX_DOUBLE
} ompx_type_t;

/* Integers wrap around. A NaN wins a minimum or maximum. The last three take only integers. */
typedef enum {
  OMPX_SUM = 32,
  OMPX_PROD,
  OMPX_MIN,
  OMPX_MAX,
  OMPX_BAND,
  OMPX_BOR,
  OMPX_BXOR
} ompx_op_t;

typedef struct ompx_request *ompx_request_t;

/* Each sets a completed request to null, and takes a null request as complete. */
int ompx_wait(ompx_request_t *request);
int ompx_wait_all(ompx_request_t *requests, size_t count);
int ompx_test(ompx_request_t *request, int *done);

#define OMPX_DECLARE_FORMS(NAME, ...)                                                              \
  int NAME(__VA_ARGS__, ompx_group_t *g);                                                          \
  int NAME##_nb(__VA_ARGS__, ompx_group_t *g, ompx_request_t *request);                            \
  int NAME##_async(__VA_ARGS__, ompx_group_t *g, int depobj_count, omp_depend_t *depobjs);
#define OMPX_DECLARE(NAME, ...)                                                                    \
  OMPX_DECLARE_FORMS(NAME, const void *src, void *dst, __VA_ARGS__)                                \
  OMPX_DECLARE_FORMS(NAME##_multi, void *const *srcs, void *const *dsts, __VA_ARGS__)

OMPX_DECLARE_FORMS(ompx_bcast, void *buf, size_t bytes, int root)
OMPX_DECLARE_FORMS(ompx_bcast_multi, void *const *bufs, size_t bytes, int root)

/* In place: src == dst. Only the root of ompx_reduce needs a dst. */
OMPX_DECLARE(ompx_allreduce, size_t count, ompx_type_t type, ompx_op_t op)
OMPX_DECLARE(ompx_reduce, size_t count, ompx_type_t type, ompx_op_t op, int root)
/* Member i gets the reduction of the i-th blocks. In place: dst is the member's block of src. */
OMPX_DECLARE(ompx_reduce_scatter, size_t count_each, ompx_type_t type, ompx_op_t op)

/* In place: src is the member's block of dst. Only the root of ompx_gather needs a dst. */
OMPX_DECLARE(ompx_allgather, size_t bytes_each)
OMPX_DECLARE(ompx_gather, size_t bytes_each, int root)
/* In place: the root's dst is its block of src. Only the root needs a src. */
OMPX_DECLARE(ompx_scatter, size_t bytes_each, int root)
/* Block j of member i's src becomes block i of member j's dst. In place: src == dst. */
OMPX_DECLARE(ompx_alltoall, size_t bytes_each)

#undef OMPX_DECLARE
#undef OMPX_DECLARE_FORMS

/* Like ompx_barrier, they complete this rank's earlier puts and gets first. On OMPX_WORLD they also
 * restart the counting of buffers, at the call. */
int ompx_barrier_nb(ompx_group_t *g, ompx_request_t *request);
int ompx_barrier_async(ompx_group_t *g, int depobj_count, omp_depend_t *depobjs);

/* ---- Smart data transfer ---- */

enum { OMPX_RETURN_AUTO, OMPX_RETURN_SYNC, OMPX_RETURN_ASYNC, OMPX_RETURN_END };

/* When the output of a smart loop's kernel returns to the host: as the cost model says, after each
 * kernel, while the next one runs, or when it must. It overrides DIOMP_SMART_RETURN. */
int ompx_set_smart_return(int when);

/* ---- Transfers as OpenMP tasks ----
 *
 * Like omp_target_memcpy_async, an _async call makes a task with the dependences in `depobjs`. The
 * task is complete when the operation is, remotely too, and holds no thread while it waits. */

int ompx_put_async(int rank, void *dst, const void *src, size_t bytes, int depobj_count,
                   omp_depend_t *depobjs);
int ompx_get_async(void *dst, int rank, const void *src, size_t bytes, int depobj_count,
                   omp_depend_t *depobjs);

#ifdef __cplusplus
}
#endif

#include <diomp/kernel.h>

#ifdef DIOMP_COMPAT
#include <diomp/compat.h>
#endif

#endif /* DIOMP_H */
