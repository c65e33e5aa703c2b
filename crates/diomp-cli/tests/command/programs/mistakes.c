#include <diomp.h>
#include <stdio.h>
#include <stdlib.h>

/* With an argument, rank 1 makes a mistake: `overrun` or `crash`. */
int main(int argc, char **argv) {
  int rank = omp_get_rank_num(), ranks = omp_get_num_ranks(), n = 100;
  char mistake = argc > 1 && rank == 1 ? argv[1][0] : 0;
  double *mine = malloc(n * sizeof *mine), *theirs = malloc(n * sizeof *theirs);
#pragma omp target data map(alloc : mine[0 : n]) map(tofrom : theirs[0 : n])
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n + (mistake == 'o'); i++) {
      double value = 10 * rank + i;
      mine[i] = value;
      if (mistake == 'c') *(volatile int *)0 = 0;
    }
    ompx_barrier(OMPX_WORLD);
    ompx_put((rank + 1) % ranks, theirs, mine, n * sizeof *mine);
    ompx_barrier(OMPX_WORLD);
  }
  printf("rank %d got %g\n", rank, theirs[1]);
  free(mine);
  free(theirs);
  return 0;
}
