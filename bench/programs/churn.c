/* Resident memory while buffers of changing size and address are mapped and unmapped.
 * Usage: churn ROUNDS..., in ascending order. */
#include "bench.h"

#include <diomp.h>
#include <unistd.h>

enum { ITEMS = 4096, LONGEST = 509, BARRIER_EVERY = 100 };

static double resident_bytes(void) {
  size_t pages = 0;
  FILE *statm = fopen("/proc/self/statm", "r");
  require(statm && fscanf(statm, "%*s %zu", &pages) == 1, "cannot read /proc/self/statm");
  fclose(statm);
  return (double)pages * (double)sysconf(_SC_PAGESIZE);
}

static void map_and_unmap(size_t round) {
  static size_t items[ITEMS + LONGEST];
  size_t *buffer = items + round % ITEMS, length = 1 + round % LONGEST;
  buffer[length - 1] = round;
#pragma omp target enter data map(to : buffer[0 : length])
  buffer[length - 1] = 0;
#pragma omp target exit data map(from : buffer[0 : length])
  require(buffer[length - 1] == round, "the data did not come back");
}

int main(int argc, char **argv) {
  require(argc > 1 && omp_get_num_ranks() == 2, "usage, on 2 ranks: churn ROUNDS...");
  /* Buffers are numbered from the last barrier, so its presence could change what is kept. */
  for (int with_barriers = 0; with_barriers < 2; with_barriers++) {
    size_t round = 0;
    for (int i = 1; i < argc; i++) {
      for (size_t until = strtoull(argv[i], NULL, 10); round < until; round++) {
        map_and_unmap(round);
        if (with_barriers && round % BARRIER_EVERY == 0)
          ompx_barrier(OMPX_WORLD);
      }
      print_sample(with_barriers ? "barriers" : "free-running", round, resident_bytes());
    }
  }
}
