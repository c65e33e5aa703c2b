/* The calls whose costs docs/scaling.md gives, ROUNDS times each. Prints the resident memory. */
#include "../ranks.h"
#include "memory_use.h"

enum { ROUNDS = 5, LARGE = 4 << 20 };

static void report(void) { printf("%ld\n", status_kib("RssAnon")); }

CASE(small_allreduce) {
  for (int round = 0; round < ROUNDS; round++) {
    int sum = RANK + round;
    ompx_allreduce(&sum, &sum, 1, OMPX_INT32, OMPX_SUM, OMPX_WORLD);
    CHECK(sum, RANKS * (RANKS - 1) / 2 + RANKS * round);
  }
  report();
}

CASE(large_allreduce) {
  int *sums = malloc(LARGE), count = LARGE / sizeof *sums;
  for (int round = 0; round < ROUNDS; round++) {
    fill(sums, count, RANK);
    ompx_allreduce(sums, sums, count, OMPX_INT32, OMPX_MAX, OMPX_WORLD);
    CHECK(mismatches(sums, count, RANKS - 1), 0);
  }
  report();
}

/* With the allocation, two small collectives. */
CASE(ring_of_puts) {
  int *inbox = ompx_alloc(ROUNDS * sizeof *inbox), values[ROUNDS];
  fill(values, ROUNDS, RANK);
  for (int round = 0; round < ROUNDS; round++) ompx_put(NEXT, inbox + round, values + round, 4);
  barrier();
  CHECK(mismatches(inbox, ROUNDS, PREVIOUS), 0);
  report();
}
