/* An ordinary `map` is global memory: each rank puts its device's result straight into the next
 * rank's device, with no window and no copy through the host.
 *
 *   diomp cc examples/mapped_put.c -o mapped_put && diomp run -n 3 ./mapped_put
 */
#include <diomp.h>
#include <stdio.h>

enum { N = 1000 };

int main(void) {
  int rank = omp_get_rank_num(), next = (rank + 1) % omp_get_num_ranks();
  int out[N], in[N];

#pragma omp target data map(alloc : out) map(from : in)
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++) out[i] = rank * N + i;

    ompx_barrier(OMPX_WORLD);            /* every rank has mapped `in` */
    ompx_put(next, in, out, sizeof out); /* both names mean the device copies */
    ompx_barrier(OMPX_WORLD);            /* every put has landed */
  }

  printf("rank %d received %d to %d\n", rank, in[0], in[N - 1]);
  return 0;
}
