/* Jobs that go on until the test takes the last rank, or the way to it, away. */
#include "../ranks.h"

enum { BYTES = 64 << 20 };
#define LAST (RANKS - 1)

static char *start(void) {
  char *data = ompx_alloc(BYTES);
  for (int rank = 0; rank < RANKS; rank++) ompx_put(rank, data + RANK, "x", 1);
  barrier();
  printf("rank %d has pid %d\n", RANK, (int)getpid());
  fflush(stdout);
  return data;
}

CASE(put) {
  char *data = start();
  while (RANK == 0) {
    ompx_put(LAST, data, data, BYTES);
    ompx_fence();
  }
  barrier();
}

CASE(allreduce) {
  char *data = start();
  for (;;) ompx_allreduce(data, data, BYTES, OMPX_UINT8, OMPX_BOR, OMPX_WORLD);
}

/* Nothing is under way, and no rank knows whom it waits for. */
CASE(signal_wait) { ompx_signal_wait((uint64_t *)start() + 1024, 1); }

CASE(lock) {
  ompx_lock_t *lock = ompx_alloc(sizeof *lock);
  if (RANK == LAST) ompx_lock(LAST, lock);
  start();
  if (RANK == LAST) pause();
  ompx_lock(LAST, lock);
}

CASE(exit) {
  start();
  if (RANK == LAST) pause();
}
