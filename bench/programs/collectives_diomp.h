/* diomp's side of collectives.c. */
#include <diomp.h>

static int diomp_join_job(void) { return omp_get_num_ranks(); }
static void diomp_leave_job(void) {}
static int diomp_my_rank(void) { return omp_get_rank_num(); }
static void diomp_synchronize(void) { ompx_barrier(OMPX_WORLD); }

static double diomp_largest(double value) {
  ompx_allreduce(&value, &value, 1, OMPX_DOUBLE, OMPX_MAX, OMPX_WORLD);
  return value;
}

static int diomp_make_call(Call c) {
  size_t n = c.count, bytes = n * sizeof(double);
  ompx_group_t *all = OMPX_WORLD;
  switch (c.collective) {
  case ALLREDUCE: return ompx_allreduce(c.src, c.dst, n, OMPX_DOUBLE, OMPX_SUM, all);
  case REDUCE_SCATTER: return ompx_reduce_scatter(c.src, c.dst, n, OMPX_DOUBLE, OMPX_SUM, all);
  case ALLGATHER: return ompx_allgather(c.src, c.dst, bytes, all);
  case ALLTOALL: return ompx_alltoall(c.src, c.dst, bytes, all);
  case BCAST: return ompx_bcast(c.dst, bytes, 0, all);
  case REDUCE: return ompx_reduce(c.src, c.dst, n, OMPX_DOUBLE, OMPX_SUM, 0, all);
  case GATHER: return ompx_gather(c.src, c.dst, bytes, 0, all);
  case SCATTER: return ompx_scatter(c.src, c.dst, bytes, 0, all);
  default: return ompx_barrier(all);
  }
}

static const Side DIOMP_SIDE = {
    diomp_join_job, diomp_leave_job, diomp_my_rank, diomp_synchronize, diomp_largest, diomp_make_call,
};
