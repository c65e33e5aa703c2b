/* Moves known amounts, for DIOMP_STATS. Rank r maps (r + 1) MiB. */
#include <diomp.h>
#include <stdlib.h>

int main(void) {
  int rank = omp_get_rank_num(), next = (rank + 1) % omp_get_num_ranks();
  size_t bytes = (size_t)(rank + 1) << 20;
  char *a = calloc(bytes, 1), *inbox = ompx_alloc(1000), local[100] = {0};
  for (int round = 0; round < 2; round++) {
#pragma omp target data map(to : a[0 : bytes])
    {
#pragma omp target map(a[0 : bytes])
      a[0]++;
#pragma omp target update from(a[0 : 512])
    }
  }
  for (int i = 0; i < 3; i++) ompx_put(next, inbox + 100 * i, a, 100);
  ompx_get(local, next, inbox + 500, 40);
  ompx_barrier(OMPX_WORLD);
  return a[0] != 2;
}
