/* Lengths and offsets that do not fit in 31 bits. Two ranks, with one such buffer each. */
#include "trial.h"

static const size_t BYTES = 2048 * MIB + 4 * MIB + 6;

static void run_in_place(Collective collective, size_t count, Kind kind) {
  Call call = {collective, count, OMPX_UINT8, OMPX_SUM, LAST};
  Choices choices = {.dst_kind = kind, .dst_guard = 64, .in_place = 1};
  Trial trial = prepare(call, OMPX_WORLD, collective, &choices);
  carry_out(&trial, BLOCKING);
  recycle_pools();
}

CASE(global_buffers) {
  pools[OMPX_HOST] = (Pool){ompx_alloc(BYTES + KIB), BYTES + KIB, 0};
  run_in_place(BCAST, BYTES, OMPX_HOST);
  run_in_place(ALLREDUCE, BYTES, OMPX_HOST);
  run_in_place(ALLGATHER, BYTES / RANKS, OMPX_HOST);
  run_in_place(ALLTOALL, BYTES / RANKS, OMPX_HOST);
  OK(ompx_free(pools[OMPX_HOST].start));
}

/* One allocation serves both calls, since touching new pages would take most of the time. */
CASE(private_buffers) {
  size_t size = BYTES + KIB;
  void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(memory != MAP_FAILED, 1);
  madvise(memory, size, MADV_HUGEPAGE);
  pools[PRIVATE] = (Pool){memory, size, 0};
  run_in_place(BCAST, BYTES, PRIVATE);
  run_in_place(ALLREDUCE, BYTES, PRIVATE);
  munmap(memory, size);
}
