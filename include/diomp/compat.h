/* diomp: the calls of the original DiOMP, for programs that were written for it. C99 and C++.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Include it, or compile with -DDIOMP_COMPAT to have <diomp.h> do so. Wherever a call takes a
 * group, it may be left out or null, and is then OMPX_WORLD. A root is an index in the group.
 */
#ifndef DIOMP_COMPAT_H
#define DIOMP_COMPAT_H

#pragma clang system_header

#include <diomp.h>
/* Such programs count on getting these with <diomp.h>. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum omp_dt {
  omp_int32 = OMPX_INT32,
  omp_uint32 = OMPX_UINT32,
  omp_int64 = OMPX_INT64,
  omp_uint64 = OMPX_UINT64,
  omp_float = OMPX_FLOAT,
  omp_double = OMPX_DOUBLE
} omp_dt_t;

typedef enum omp_op {
  omp_op_add = OMPX_SUM,
  omp_op_mul = OMPX_PROD,
  omp_op_min = OMPX_MIN,
  omp_op_max = OMPX_MAX,
  omp_op_bit_and = OMPX_BAND,
  omp_op_bit_or = OMPX_BOR,
  omp_op_bit_xor = OMPX_BXOR,
  /* These reduce nothing, so every call refuses them. */
  omp_op_load = 40,
  omp_op_store,
  omp_op_compare_exchange,
  omp_op_sub,
  omp_op_inc,
  omp_op_dec,
  omp_op_fetch_add,
  omp_op_fetch_sub,
  omp_op_fetch_inc,
  omp_op_fetch_dec,
  omp_op_fetch_mul,
  omp_op_fetch_min,
  omp_op_fetch_max,
  omp_op_fetch_bit_and,
  omp_op_fetch_bit_or,
  omp_op_fetch_bit_xor
} omp_op_t;

typedef enum omp_device_dt {
  ompx_d_int8 = OMPX_INT8,
  ompx_d_uint8 = OMPX_UINT8,
  ompx_d_int = OMPX_INT32,
  ompx_d_int32 = OMPX_INT32,
  ompx_d_uint32 = OMPX_UINT32,
  ompx_d_int64 = OMPX_INT64,
  ompx_d_uint64 = OMPX_UINT64,
  ompx_d_half = OMPX_HALF,
  ompx_d_float16 = OMPX_HALF,
  ompx_d_bfloat16 = OMPX_BFLOAT16,
  ompx_d_float = OMPX_FLOAT,
  ompx_d_float32 = OMPX_FLOAT,
  ompx_d_double = OMPX_DOUBLE,
  ompx_d_float64 = OMPX_DOUBLE
} omp_device_dt_t;

typedef enum omp_red_op {
  ompx_d_sum = OMPX_SUM,
  ompx_d_prod = OMPX_PROD,
  ompx_d_min = OMPX_MIN,
  ompx_d_max = OMPX_MAX,
  ompx_d_avg = 64
} omp_red_op_t;

typedef enum omp_event { omp_ev_get, omp_ev_put, omp_ev_am } omp_event_t;

/* ---- The library's side. Programs do not use these names. A failure ends the job. ---- */

#ifdef __cplusplus
extern "C" {
#endif

enum { OMPX_COMPAT_HOST, OMPX_COMPAT_ALL_DEVICES, OMPX_COMPAT_ONE_DEVICE };
enum { OMPX_COMPAT_BCAST, OMPX_COMPAT_ALLREDUCE, OMPX_COMPAT_REDUCE };

void ompx_compat_start(int mode);
void ompx_compat_set_size(size_t bytes);
void *ompx_compat_alloc(size_t bytes);
void *ompx_compat_segment(int rank);
size_t ompx_compat_segment_size(int rank);
ompx_lock_t *ompx_compat_lock(void);
void *ompx_compat_on_device(const void *p, int device);
void ompx_compat_collective(int which, const void *src, void *dst, size_t count, int type, int op,
                            int root, int device, ompx_group_t *g);
int ompx_compat_destroy(ompx_group_t *g);

#ifdef __cplusplus
}
#endif

#define OMPX_CALL static __inline__ __attribute__((unused))
/* C has no default arguments. */
#define OMPX_FORM_OF OMPX_CALL __attribute__((overloadable))

OMPX_CALL ompx_group_t *ompx_compat_group(ompx_group_t *g) { return g ? g : OMPX_WORLD; }

/* ---- Start. Every rank makes one of the first three calls, before any below. ---- */

OMPX_CALL void __init_diomp(void) { ompx_compat_start(OMPX_COMPAT_HOST); }

/* In mode 1 a rank drives all its devices. In any other it has its default device, which then
 * stands for every device number below. */
OMPX_FORM_OF void __init_diomp_target(int mode) {
  ompx_compat_start(mode == 1 ? OMPX_COMPAT_ALL_DEVICES : OMPX_COMPAT_ONE_DEVICE);
}
OMPX_FORM_OF void __init_diomp_target(void) { __init_diomp_target(1); }

/* Before __init_diomp, it overrides OMP_DISTRIBUTED_MEM_SIZE. */
OMPX_CALL void omp_set_distributed_size(size_t bytes) { ompx_compat_set_size(bytes); }

/* ---- The segment: global host memory, for ompx_put and ompx_get ---- */

/* Its next bytes, which are never freed. Null if a size was set and they do not fit. */
OMPX_CALL void *llvm_omp_distributed_alloc(size_t bytes) { return ompx_compat_alloc(bytes); }
/* The address that names the start of `rank`'s segment in a put or get, and that segment's size. */
OMPX_CALL void *omp_get_space(int rank) { return ompx_compat_segment(rank); }
OMPX_CALL uintptr_t omp_get_length_space(int rank) { return ompx_compat_segment_size(rank); }

/* ---- Transfers between devices. A mapped host address means its copy on the device named. ---- */

OMPX_CALL void ompx_dget(void *dst, int rank, const void *src, size_t bytes, int dst_device,
                         int src_device) {
  ompx_get(ompx_compat_on_device(dst, dst_device), rank, ompx_compat_on_device(src, src_device),
           bytes);
}

OMPX_CALL void ompx_dput(void *dst, int rank, const void *src, size_t bytes, int dst_device,
                         int src_device) {
  ompx_put(rank, ompx_compat_on_device(dst, dst_device), ompx_compat_on_device(src, src_device),
           bytes);
}

/* ---- Synchronization. Each rank has one lock. ---- */

OMPX_CALL void diomp_waitALLRMA(void) { ompx_fence(); }
OMPX_CALL void diomp_waitRMA(omp_event_t kind __attribute__((unused))) { ompx_fence(); }
OMPX_FORM_OF void diomp_barrier(ompx_group_t *g) { ompx_barrier(ompx_compat_group(g)); }
OMPX_FORM_OF void diomp_barrier(void) { ompx_barrier(OMPX_WORLD); }
OMPX_CALL void diomp_lock(int rank) { ompx_lock(rank, ompx_compat_lock()); }
OMPX_CALL void diomp_unlock(int rank) { ompx_unlock(rank, ompx_compat_lock()); }

/* ---- Collectives on the host ---- */

OMPX_FORM_OF void omp_bcast(void *data, size_t bytes, int root, ompx_group_t *g) {
  ompx_bcast(data, bytes, root, ompx_compat_group(g));
}
OMPX_FORM_OF void omp_bcast(void *data, size_t bytes, int root) {
  omp_bcast(data, bytes, root, OMPX_WORLD);
}

OMPX_FORM_OF void omp_allreduce(const void *src, void *dst, size_t count, omp_dt_t type,
                                omp_op_t op, ompx_group_t *g) {
  ompx_allreduce(src, dst, count, (ompx_type_t)type, (ompx_op_t)op, ompx_compat_group(g));
}
OMPX_FORM_OF void omp_allreduce(const void *src, void *dst, size_t count, omp_dt_t type,
                                omp_op_t op) {
  omp_allreduce(src, dst, count, type, op, OMPX_WORLD);
}

OMPX_FORM_OF void omp_reduce(const void *src, void *dst, size_t count, omp_dt_t type, omp_op_t op,
                             int root, ompx_group_t *g) {
  ompx_reduce(src, dst, count, (ompx_type_t)type, (ompx_op_t)op, root, ompx_compat_group(g));
}
OMPX_FORM_OF void omp_reduce(const void *src, void *dst, size_t count, omp_dt_t type, omp_op_t op,
                             int root) {
  omp_reduce(src, dst, count, type, op, root, OMPX_WORLD);
}

/* ---- Collectives on devices. All count elements. In mode 1, a variable that is mapped on all of
 * a rank's devices takes part once for each, and the root is `device` of rank `root`. ---- */

OMPX_FORM_OF void ompx_dbcast(void *data, size_t count, omp_device_dt_t type, int root, int device,
                              ompx_group_t *g) {
  ompx_compat_collective(OMPX_COMPAT_BCAST, data, data, count, type, OMPX_SUM, root, device,
                         ompx_compat_group(g));
}
OMPX_FORM_OF void ompx_dbcast(void *data, size_t count, omp_device_dt_t type, int root,
                              int device) {
  ompx_dbcast(data, count, type, root, device, OMPX_WORLD);
}

OMPX_FORM_OF void ompx_dallreduce(const void *src, void *dst, size_t count, omp_device_dt_t type,
                                  omp_red_op_t op, int device, ompx_group_t *g) {
  ompx_compat_collective(OMPX_COMPAT_ALLREDUCE, src, dst, count, type, op, 0, device,
                         ompx_compat_group(g));
}
OMPX_FORM_OF void ompx_dallreduce(const void *src, void *dst, size_t count, omp_device_dt_t type,
                                  omp_red_op_t op, int device) {
  ompx_dallreduce(src, dst, count, type, op, device, OMPX_WORLD);
}

OMPX_FORM_OF void ompx_dreduce(const void *src, void *dst, size_t count, omp_device_dt_t type,
                               omp_red_op_t op, int root, int device, ompx_group_t *g) {
  ompx_compat_collective(OMPX_COMPAT_REDUCE, src, dst, count, type, op, root, device,
                         ompx_compat_group(g));
}
OMPX_FORM_OF void ompx_dreduce(const void *src, void *dst, size_t count, omp_device_dt_t type,
                               omp_red_op_t op, int root, int device) {
  ompx_dreduce(src, dst, count, type, op, root, device, OMPX_WORLD);
}

/* ---- Names that <diomp.h> has too, where a null group is an error. Ranks outside a group hold
 * null, and such programs pass it. ---- */

OMPX_FORM_OF int ompx_compat_barrier(ompx_group_t *g) { return ompx_barrier(ompx_compat_group(g)); }
OMPX_FORM_OF int ompx_compat_barrier(void) { return ompx_barrier(OMPX_WORLD); }
OMPX_CALL int ompx_compat_group_rank(ompx_group_t *g) { return g ? ompx_group_rank(g) : -1; }
OMPX_CALL int ompx_compat_group_size(ompx_group_t *g) { return g ? ompx_group_size(g) : -1; }

#define ompx_barrier ompx_compat_barrier
#define ompx_group_rank ompx_compat_group_rank
#define ompx_group_size ompx_compat_group_size
#define ompx_group_destroy ompx_compat_destroy

#undef OMPX_FORM_OF
#undef OMPX_CALL

#endif /* DIOMP_COMPAT_H */
