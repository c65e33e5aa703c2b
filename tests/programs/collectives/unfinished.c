/* Tasks that are still pending when their rank exits or waits. Two ranks. */
#include "../ranks.h"

static int value = 5;
static omp_depend_t changes;

static void start(void) {
#pragma omp depobj(changes) depend(inout : value)
}

CASE(exit_waits_for_them) {
  int *inbox = ompx_alloc(sizeof *inbox);
  start();
  if (RANK == 1) usleep(200000);
  ompx_allreduce_async(&value, &value, 1, OMPX_INT32, OMPX_SUM, OMPX_WORLD, 1, &changes);
  if (RANK == 0) {
    ompx_put_async(1, inbox, &value, sizeof value, 1, &changes);
    return;
  }
  while (!__atomic_load_n(inbox, __ATOMIC_ACQUIRE)) usleep(1000);
  CHECK(*inbox, 10);
}

CASE(a_failing_exit_does_not) {
  start();
  if (RANK == 1) pause();
  ompx_barrier_async(OMPX_WORLD, 1, &changes);
  exit(7);
}

CASE(a_dependence_that_is_never_met) {
  start();
#pragma omp target nowait depend(inout : value)
  pause();
  ompx_barrier_async(OMPX_WORLD, 1, &changes);
  barrier();
}
