/* The OpenSHMEM sides. With its patcher, Open MPI 4.1 crashes in shmem_finalize.
 * RUN: oshcc -Wall -Werror openshmem.c -o openshmem
 * RUN: OMPI_MCA_memory=^patcher oshrun --allow-run-as-root --oversubscribe -n 3 ./openshmem both
 */
#include "cases.h"
#include <shmem.h>

enum { N = 100 };

CASE(both) {
  shmem_init();
  int right = (shmem_my_pe() + 1) % 3, left = (right + 1) % 3, block[N], copy[N];
  fill(block, N, 1000 * shmem_my_pe());
  // example: docs/from-openshmem.md#passing-a-block-to-the-right
  CHECK(mismatches(inbox, N, 1000 * left), 0);
  // example: docs/from-openshmem.md#reading-a-peers-array
  CHECK(mismatches(copy, N, 1000 * right), 0);
  shmem_finalize();
}
