#include <diomp.h>
#include <stdio.h>

int main(void) {
  int rank = -1;
  /* The device image, which is linked apart, must find the runtime too. */
#pragma omp target map(from : rank)
  rank = omp_get_rank_num();
  printf("%d of %d\n", rank, omp_get_num_ranks());
  return 0;
}
