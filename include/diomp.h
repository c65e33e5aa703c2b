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

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Ranks ---- */

int omp_get_rank_num(void);
int omp_get_num_ranks(void);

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

#ifdef __cplusplus
}
#endif

#endif /* DIOMP_H */
