/* Ranks share out work through an atomic counter, and merge their results under a lock. The work
 * is to find the longest Collatz sequence that starts below LIMIT.
 *
 *   diomp cc examples/atomics_and_locks.c -o collatz && diomp run -n 3 ./collatz
 */
#include <diomp.h>
#include <stdio.h>

enum { LIMIT = 10000 };

struct record {
  int start, steps;
};

static int collatz_steps(int64_t n) {
  int steps = 0;
  for (; n > 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
  return steps;
}

int main(void) {
  /* Every rank has these, but only rank 0's are used. */
  int32_t *next = ompx_alloc(sizeof *next);
  ompx_lock_t *lock = ompx_alloc(sizeof *lock);
  struct record *best = ompx_alloc(sizeof *best), mine = {0, 0}, seen;

  for (int start; (start = ompx_atomic_fetch_add_i32(0, next, 1)) < LIMIT;) {
    int steps = collatz_steps(start);
    if (steps > mine.steps) mine = (struct record){start, steps};
  }

  ompx_lock(0, lock);
  ompx_get(&seen, 0, best, sizeof seen);
  ompx_fence();
  if (mine.steps > seen.steps) ompx_put(0, best, &mine, sizeof mine);
  ompx_unlock(0, lock); /* completes the put first */

  ompx_barrier(OMPX_WORLD);
  if (omp_get_rank_num() == 0) printf("%d takes %d steps\n", best->start, best->steps);
  return 0;
}
