/* The manual's examples for several ranks.
 * RUN: diomp cc -O1 -Wall -Werror ranks.c -o ranks
 * RUN: cases=$(./ranks); for it in $cases; do diomp run -n 3 --hold-transfers ./ranks $it; done
 */
#include "ranks.h"
#include <sys/stat.h>

enum { N = 100 };

CASE(first_look) {
  int n = N, k = 10, right = NEXT, field[N] = {0}, edge[10];
  unsigned char *in, *out, grey[64];
  char folder[] = {(char)('0' + RANK), 0};
  CHECK(mkdir(folder, 0700) || chdir(folder), 0);
  ompx_meta_t m, shape = {.width = 8, .height = 8, .channels = 1};
  memset(grey, 200, sizeof grey);
#pragma omp target exit data map(from : grey = {"photo.jpg", hostonly, metadata(shape)})
  fill(edge, k, 100 * RANK);
  // example: README.md#diomp
  CHECK(mismatches(field, k, 100 * PREVIOUS), 0);
#pragma omp target enter data map(to : grey = {"negative.png", hostonly})
  CHECK(grey[63], 55);
}

CASE(tasks) {
  int n = N, right = NEXT, storage[2][N], *field = storage[0], *halo = storage[1];
  size_t bytes = sizeof storage[0];
  fill(field, N, RANK);
#pragma omp target data map(to : field[0 : n]) map(from : halo[0 : n])
  {
    barrier();
    // example: docs/collectives.md#tasks
    barrier();
  }
  for (int i = 0; i < n; i++) CHECK(halo[i], 2 * (PREVIOUS + i));
}

CASE(collective_directives) {
  int n = N, ranks = RANKS, step = RANK + 7, residual = RANK, a[N], mine[N], all[3 * N];
  ompx_group_t *g = OMPX_WORLD;
  fill(a, N, RANK);
  fill(mine, N, RANK * N);
#pragma omp target data map(a, step, residual, mine, all)
  {
    // example: docs/collectives.md#as-directives
  }
  CHECK(mismatches(a, N, 0), 0);
  CHECK(step, 7);
  CHECK(residual, 3);
  if (RANK == 0) CHECK(mismatches(all, 3 * N, 0), 0);
}

static int f(int i) { return i + RANK; }
static int sum(const int *values, int n) { return n ? values[0] + sum(values + 1, n - 1) : 0; }

CASE(inside_kernels) {
  int n = N, right = NEXT, total, *inbox = ompx_target_alloc(N * sizeof *inbox, 0);
  uint64_t *arrived = ompx_target_alloc(sizeof *arrived, 0);
  // example: docs/gpus.md#calls-inside-kernels
  CHECK(total, 3 * (N * (N - 1) / 2) + 3 * N);
}

CASE(like_openshmem) {
  int right = NEXT, block[N], copy[N];
  fill(block, N, 1000 * RANK);
  // example: docs/from-openshmem.md#passing-a-block-to-the-right 2
  CHECK(mismatches(inbox, N, 1000 * PREVIOUS), 0);
  // example: docs/from-openshmem.md#reading-a-peers-array 2
  CHECK(mismatches(copy, N, 1000 * NEXT), 0);
}
