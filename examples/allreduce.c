/* A collective works on device copies where they lie. Each rank's device counts the last digits of
 * its share of the squares, and one call adds the histograms up on every device.
 *
 *   diomp cc examples/allreduce.c -o allreduce && diomp run -n 3 ./allreduce
 */
#include <diomp.h>
#include <stdio.h>

enum { LIMIT = 1000, DIGITS = 10 };

int main(void) {
  int rank = omp_get_rank_num(), ranks = omp_get_num_ranks();
  int32_t counts[DIGITS] = {0};

#pragma omp target data map(tofrom : counts)
  {
#pragma omp target teams distribute parallel for reduction(+ : counts)
    for (int n = rank; n < LIMIT; n += ranks) counts[n * n % DIGITS]++;

    /* `counts` itself would mean the host's copy. */
    int32_t *on_device = omp_get_mapped_ptr(counts, omp_get_default_device());
    ompx_allreduce(on_device, on_device, DIGITS, OMPX_INT32, OMPX_SUM, OMPX_WORLD);
  }

  printf("rank %d: %d squares end in 5, and %d in 6\n", rank, counts[5], counts[6]);
  return 0;
}
