/* A put can carry a signal, so the receiver waits for its own data and for nobody else. Here a
 * running sum travels once round the ring.
 *
 *   diomp cc examples/signals.c -o signals && diomp run -n 3 ./signals
 */
#include <diomp.h>
#include <stdio.h>

int main(void) {
  int rank = omp_get_rank_num(), ranks = omp_get_num_ranks();
  int *inbox = ompx_alloc(sizeof *inbox); /* collective, and zeroed */
  uint64_t *arrived = ompx_alloc(sizeof *arrived);

  if (rank != 0) ompx_signal_wait(arrived, 1);
  int sum = *inbox + rank + 1;
  ompx_put_signal((rank + 1) % ranks, inbox, &sum, sizeof sum, arrived, 1);
  ompx_fence(); /* from here on `sum` may change */

  if (rank == 0) {
    ompx_signal_wait(arrived, 1);
    printf("the sum of 1 to %d is %d\n", ranks, *inbox);
  }
  return 0;
}
